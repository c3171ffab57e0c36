#include "advice/sizing/sizer.h"

#include <algorithm>

#include "advice/sizing/scale_down.h"

namespace berth::sizing {

Sizer::Sizer(SimulatedCluster& simulated, Scheduler& scheduler, const NodePools& pools)
    : simulated_(simulated),
      scheduler_(scheduler),
      fleet_(simulated, pools),
      price_before_(fleet_.price_per_hour()),
      added_(fleet_.top_up()) {}

// The scheduler does not pack as tightly as the estimate, so this may be asked several times.
bool Sizer::provide(const std::vector<PodId>& pending) {
  if (std::exchange(last_pending_, pending) == pending) {
    return false;
  }
  const std::vector<Offer> needed = nodes_needed(simulated_.state(), scheduler_, fleet_, pending);
  for (const Offer offer : needed) {
    added_.push_back(fleet_.add(offer));
  }
  return !needed.empty();
}

Sizing::Node Sizer::describe(NodeId node) const {
  const ClusterState& cluster = simulated_.state();
  const std::string* zone = cluster.nodes()[node].meta.labels->find(api::zone_label);
  const auto pods = std::ranges::count_if(cluster.pod_infos(node),
                                          [](const PodInfo& one) { return !one.shape->owner->ties_to_node(); });
  return {.name = cluster.nodes().name(node),
          .pool = fleet_.pools().pools[fleet_.members().at(node)].name,
          .zone = zone != nullptr ? *zone : "",
          .pods = static_cast<std::size_t>(pods)};
}

Sizing Sizer::finish() {
  ClusterState& cluster = simulated_.state();
  const NodePools& pools = fleet_.pools();
  const double price_after = fleet_.price_per_hour();
  Sizing sizing{
      .has_prices = pools.has_prices(), .price_before = price_before_, .price_added = price_after - price_before_};
  std::vector<PodId> pending = cluster.all_pods();
  std::erase_if(pending, [&](PodId pod) { return cluster.pod(pod).node.has_value(); });
  sizing.unprovided = why_unprovided(cluster, scheduler_, fleet_, pending);
  sizing.unpooled = cluster.nodes().size() - fleet_.members().size();
  NodeSet old = cluster.nodes().present();
  for (const NodeId node : added_) {
    sizing.added.push_back(describe(node));
    old.erase(node);
  }
  const Transaction undone(cluster.journal());
  Drainer drainer(simulated_, scheduler_);
  for (const NodeId node : drainer.emptiest_first()) {
    const std::size_t* pool = old.contains(node) ? find_in(fleet_.members(), node) : nullptr;
    if (pool == nullptr || fleet_.size_of(*pool) <= pools.pools[*pool].least ||
        fullness_of(cluster, node) >= pools.little_used) {
      continue;
    }
    Sizing::Node entry = describe(node);
    if (const auto moved = drainer.remove(node)) {
      fleet_.forget(node);
      sizing.removable.push_back(std::move(entry));
    } else {
      entry.obstacle = moved.error();
      sizing.kept.push_back(std::move(entry));
    }
  }
  sizing.price_removable = price_after - fleet_.price_per_hour();
  return sizing;
}

}  // namespace berth::sizing
