#include "advice/explain/node_explanation.h"

#include <algorithm>

#include "base/text.h"
#include "sim/autoscalers/drain_rules.h"
#include "sim/autoscalers/scale_down.h"
#include "sim/simulated_cluster.h"

namespace berth {
namespace {

/// The removal in which the node goes, once the autoscalers have done all that they would. It may need other nodes to
/// go with it, and it may be needed once others have gone.
std::expected<scaling::Removal, scaling::Obstacle> remove_in_turn(SimulatedCluster& cluster,
                                                                  scaling::NodeAutoscaler& autoscaler, NodeId node) {
  constexpr std::size_t most_tries = 300;
  const std::string name = cluster.state().nodes().name(node);
  const auto alone = [&] {
    const Transaction undone(cluster.state().journal());
    return autoscaler.remove(node, true);
  }();
  std::size_t others = 0;
  for (scaling::Removal& removal : scaling::consolidate(cluster, most_tries)) {
    if (std::ranges::count(removal.nodes, name, &scaling::NodeSummary::name) > 0) {
      return std::move(removal);
    }
    others += removal.nodes.size();
  }
  if (!alone) {
    return std::unexpected(alone.error());
  }
  auto last = autoscaler.remove(node, true);
  if (!last && others > 0) {
    last.error().message = fmt::format("the autoscaler would first remove or replace {}, and then needs this one",
                                       counted(others, "other node"));
  }
  return last;
}

}  // namespace

NodeExplanation explain_node(SimulatedCluster& cluster, NodeId node) {
  const ClusterState& state = cluster.state();
  scaling::NodeAutoscaler* autoscaler = cluster.autoscaling().autoscaler_of(node);
  NodeExplanation answer{.node = cluster.autoscaling().summary_of(node),
                         .fullness = scaling::fullness_of(state, node),
                         .is_in_dollars = cluster.autoscaling().fleet().catalog().has_prices()};
  if (autoscaler != nullptr) {
    answer.autoscaler = autoscaler->name();
    answer.obstacles = autoscaler->obstacles(node);
    answer.delays = autoscaler->delays(node);
  } else {
    const std::string* pool = state.nodes()[node].meta.labels->find(api::node_pool_label);
    answer.obstacles = scaling::drain_obstacles(cluster, node, scaling::by_hand);
    answer.obstacles.insert(answer.obstacles.begin(),
                            {.message = pool != nullptr ? fmt::format("its NodePool {} is not in the input", *pool)
                                                        : "no autoscaler in the input manages it"});
  }
  std::vector<PodId> pods = state.pods_on(node);
  std::erase_if(pods, [&](PodId pod) { return !scaling::must_move(state.pod(pod)); });

  const Transaction undone(cluster.state().journal());
  std::set<std::string> applied;
  for (const scaling::Obstacle& obstacle : answer.obstacles) {
    if (obstacle.remedy && applied.insert(obstacle.remedy->summary).second) {
      obstacle.remedy->apply();
    }
  }
  auto removal =
      autoscaler != nullptr ? remove_in_turn(cluster, *autoscaler, node) : scaling::vacate(cluster, std::array{node});
  if (!removal) {
    answer.refusal = removal.error().message;
    return answer;
  }
  answer.removal = std::move(*removal);
  for (const PodId pod : pods) {
    answer.moves.push_back(
        {.pod = state.pod(pod).object.meta.key(), .node = state.nodes().name(state.pod(pod).node.value())});
  }
  return answer;
}

}  // namespace berth
