#include "advice/rebalance/node_pressure.h"

#include <algorithm>
#include <cmath>

namespace berth::rebalance {

std::vector<PodId> in_order_of_going(const ClusterState& cluster, std::vector<PodId> pods) {
  std::erase_if(pods, [&](PodId pod) { return !occupies(cluster.pod(pod).object.meta); });
  std::ranges::sort(pods, [&](PodId a, PodId b) {
    const api::Pod& first = cluster.pod(a).object;
    const api::Pod& second = cluster.pod(b).object;
    return std::forward_as_tuple(first.priority(), second.meta.created, a) <
           std::forward_as_tuple(second.priority(), first.meta.created, b);
  });
  return pods;
}

bool NodePressure::is_in_use(NodeId node) const {
  return std::ranges::any_of(cluster_.pod_infos(node),
                             [&](const PodInfo& one) { return occupies(cluster_.pod(one.pod).object.meta); });
}

bool NodePressure::is_packed(PodId pod) const {
  const Profile* profile = mover_.scheduler().profile_of(cluster_.pod(pod).object);
  return profile != nullptr && profile->leans(ScoringStrategy::packs);
}

bool NodePressure::is_hot(NodeId node, const Limits& limits) const {
  return gauge_.knows(node, limits.by_load) && gauge_.overshoot(node, limits) > 0 &&
         std::ranges::any_of(cluster_.pod_infos(node), [&](const PodInfo& one) { return minds_heat(one.pod, limits); });
}

std::vector<NodePressure::Limits> NodePressure::ceilings() const {
  std::vector<Limits> all;
  for (const Strategy& strategy : wishes_.strategies) {
    if (strategy.goal == Goal::relieve) {
      all.push_back(gauge_.high(strategy));
    }
  }
  return all;
}

bool NodePressure::stays_cool(NodeId node, PodId guest, const std::vector<Limits>& all) const {
  return std::ranges::all_of(all, [&](const Limits& limits) {
    return !minds_heat(guest, limits) ||
           (gauge_.knows(node, limits.by_load) && gauge_.overshoot(node, limits, guest) <= 0);
  });
}

NodeSet NodePressure::little_used(const Strategy& strategy) const {
  const Limits low = gauge_.low(strategy);
  NodeSet nodes(cluster_.nodes().capacity());
  for (const NodeId node : cluster_.nodes().present() - cluster_.nodes().cordoned()) {
    nodes.set(node, !low.shares.empty() && gauge_.knows(node, strategy.by_load) && gauge_.overshoot(node, low) <= 0);
  }
  return nodes.count() > strategy.tolerated_low_nodes ? nodes : NodeSet(nodes.capacity());
}

ResourceId NodePressure::tightest(NodeId node, const Limits& limits) const {
  const auto found = std::ranges::max_element(limits.shares, {}, [&](const auto& limit) {
    return gauge_.share(node, limit.first, limits.by_load) - limit.second;
  });
  return found != limits.shares.end() ? found->first : resource::cpu;
}

std::string NodePressure::describe_use(NodeId node, const Limits& limits) const {
  const ResourceId resource = tightest(node, limits);
  return fmt::format("{} is {}% {}", cluster_.resources().name(resource),
                     std::lround(100 * gauge_.share(node, resource, limits.by_load)),
                     limits.by_load ? "used" : "requested");
}

std::vector<NodeId> NodePressure::sorted(const NodeSet& nodes, const Limits& limits, double direction) const {
  std::vector<NodeId> list;
  list.reserve(nodes.count());
  for (const NodeId node : nodes) {
    list.push_back(node);
  }
  std::ranges::stable_sort(list, {}, [&](NodeId node) { return direction * gauge_.overshoot(node, limits); });
  return list;
}

}  // namespace berth::rebalance
