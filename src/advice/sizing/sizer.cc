#include "advice/sizing/sizer.h"

#include <algorithm>

#include "sim/autoscalers/scale_down.h"
#include "sim/simulated_cluster.h"

namespace berth::sizing {
namespace {

void find_removable(SimulatedCluster& cluster, scaling::NodeAutoscaler& autoscaler, Sizing& sizing) {
  constexpr double little_used = 0.5;
  constexpr std::size_t usual_tries = 100;
  const scaling::Fleet& fleet = cluster.autoscaling().fleet();
  std::vector<NodeId> nodes = autoscaler.candidates();
  // One with nothing allocatable is lost.
  std::erase_if(nodes, [&](NodeId node) {
    return fleet.launch_of(node) != nullptr || cluster.state().nodes()[node].allocatable.empty();
  });
  nodes.resize(std::min(nodes.size(), sizing.is_asked_for ? nodes.size() : usual_tries));
  for (const NodeId node : nodes) {
    const std::size_t pool = fleet.pool_of(node).value();
    if (fleet.members(pool).size() <= fleet.pools()[pool].least) {
      continue;
    }
    scaling::NodeSummary summary = cluster.autoscaling().summary_of(node);
    const std::vector<scaling::Obstacle> obstacles = autoscaler.obstacles(node);
    const auto removal = obstacles.empty() ? autoscaler.remove(node, false) : std::unexpected(obstacles.front());
    if (removal) {
      sizing.price_removable += summary.price.value_or(0);
      sizing.removable.push_back(std::move(summary));
    } else if (scaling::fullness_of(cluster.state(), node) < little_used) {
      sizing.kept.push_back({.node = std::move(summary), .obstacle = removal.error().message});
    }
  }
}

}  // namespace

Sizing size_fleet(SimulatedCluster& cluster, bool is_asked_for) {
  const ClusterState& state = cluster.state();
  scaling::NodeAutoscaling& autoscaling = cluster.autoscaling();
  const scaling::Fleet& fleet = autoscaling.fleet();
  Sizing sizing{.has_pools = autoscaling.adds_nodes(), .is_asked_for = is_asked_for, .has_prices = fleet.has_prices()};
  if (sizing.has_prices) {
    sizing.price_before = autoscaling.first_price().per_hour;
    sizing.price_after = fleet.price().per_hour;
    for (const NodeId node : state.nodes().present()) {
      if (!fleet.price_of(node)) {
        sizing.unpriced.push_back(state.nodes().name(node));
      }
    }
  }
  if (!sizing.has_pools) {
    return sizing;
  }
  for (const NodeId node : fleet.launched()) {
    sizing.price_added += sizing.added.emplace_back(autoscaling.new_node(node).value()).node.price.value_or(0);
  }
  std::vector<PodId> pending = state.all_pods();
  std::erase_if(pending, [&](PodId pod) { return state.pod(pod).node.has_value(); });
  sizing.unprovided = autoscaling.why_unprovided(pending);
  sizing.unpooled = fleet.unpooled().size();
  const Transaction undone(cluster.state().journal());
  for (const std::unique_ptr<scaling::NodeAutoscaler>& autoscaler : autoscaling.autoscalers()) {
    find_removable(cluster, *autoscaler, sizing);
  }
  return sizing;
}

}  // namespace berth::sizing
