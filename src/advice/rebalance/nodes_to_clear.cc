#include "advice/rebalance/nodes_to_clear.h"

#include <algorithm>

#include "plugins/dynamic_resources/device_store.h"
#include "scheduler/explainer.h"

namespace berth::rebalance {
namespace {

/// Those that refuse the pod for nothing but the pods on them.
NodeSet resolvable_nodes(const Mover& mover, PodId pending) {
  NodeSet nodes = mover.cluster().nodes().present();
  for (const RefusedNodes& obstacle : Explainer(mover.scheduler()).obstacles(pending)) {
    if (!obstacle.reads_pods) {
      nodes -= obstacle.nodes;
    }
  }
  return nodes;
}

}  // namespace

std::optional<std::vector<PodId>> needed_of(const Mover& mover, PodId pending, const NodeToClear& all) {
  ClusterState& cluster = mover.cluster();
  const Transaction undone(cluster.journal());
  auto* devices = cluster.find_extension<DeviceStore>();
  std::multimap<PodId, api::ResourceClaim> claims;  // Which a pod loses with its node.
  for (const PodId pod : all.pods) {
    const api::Pod& object = cluster.pod(pod).object;
    for (const api::PodClaim& entry : object.spec->handling->claims) {
      if (const api::ResourceClaim* claim = devices != nullptr ? devices->look_up(object, entry).claim : nullptr) {
        claims.emplace(pod, *claim);
      }
    }
    cluster.unplace(pod);
  }
  if (all.pods.empty() || !mover.scheduler().fits(pending)) {
    return std::nullopt;
  }
  std::vector<PodId> needed;
  for (const PodId pod : all.pods) {
    cluster.place(pod, all.node);
    std::for_each(claims.lower_bound(pod), claims.upper_bound(pod),
                  [&](const auto& one) { devices->set(one.second.meta.key(), std::optional(one.second)); });
    if (!mover.scheduler().fits(pending)) {
      cluster.unplace(pod);
      needed.push_back(pod);
    }
  }
  return needed;
}

std::string why_unresolvable(const Mover& mover, PodId pending, const Strategy& strategy) {
  for (const NodeId node : resolvable_nodes(mover, pending)) {
    const auto needed = needed_of(mover, pending, {.node = node, .pods = mover.cluster().pods_on(node)});
    for (const PodId pod : needed.value_or(std::vector<PodId>())) {
      if (const std::optional<std::string> held = mover.restraint(pod, strategy)) {
        return fmt::format("{} is in the way, and {}", mover.cluster().pod(pod).object.meta.key(), *held);
      }
    }
  }
  return "it would fit on no node even if that were empty";
}

std::vector<NodeToClear> nodes_to_clear(const Mover& mover, PodId pending, const Strategy& strategy) {
  const ClusterState& cluster = mover.cluster();
  const auto size_of = [&](PodId pod) { return nominal_use(*cluster.pod(pod).shape); };
  std::multimap<std::size_t, NodeToClear> by_cost;
  for (const NodeId node : resolvable_nodes(mover, pending)) {
    NodeToClear clearing{.node = node, .pods = cluster.pods_on(node)};
    std::erase_if(clearing.pods, [&](PodId pod) { return mover.restraint(pod, strategy).has_value(); });
    // Small pods stay, since one large one frees as much as several of them.
    std::ranges::stable_sort(clearing.pods, {}, size_of);
    if (const auto needed = needed_of(mover, pending, clearing)) {
      by_cost.emplace(needed->size(), std::move(clearing));
    }
  }
  std::vector<NodeToClear> found;
  found.reserve(by_cost.size());
  for (auto& [cost, clearing] : by_cost) {
    found.push_back(std::move(clearing));
  }
  return found;
}

}  // namespace berth::rebalance
