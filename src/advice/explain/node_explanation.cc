#include "advice/explain/node_explanation.h"

#include <algorithm>

#include "sim/autoscalers/drain_rules.h"
#include "sim/autoscalers/scale_down.h"
#include "sim/simulated_cluster.h"

namespace berth {
namespace {

/// The removal in which the node goes, if the autoscalers come to it in the end.
std::optional<scaling::Removal> goes_with_others(SimulatedCluster& cluster, const std::string& node) {
  constexpr std::size_t most_tries = 300;
  for (scaling::Removal& removal : scaling::consolidate(cluster, most_tries)) {
    if (std::ranges::count(removal.nodes, node, &scaling::NodeSummary::name) > 0) {
      return std::move(removal);
    }
  }
  return std::nullopt;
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
    answer.obstacles = scaling::drain_obstacles(cluster, node, {});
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
  auto alone = autoscaler != nullptr ? autoscaler->remove(node, true) : scaling::vacate(cluster, std::array{node});
  answer.removal = alone ? std::optional(std::move(*alone)) : goes_with_others(cluster, answer.node.name);
  if (!answer.removal) {
    answer.refusal = alone.error().message;
    return answer;
  }
  for (const PodId pod : pods) {
    answer.moves.push_back(
        {.pod = state.pod(pod).object.meta.key(), .node = state.nodes().name(state.pod(pod).node.value())});
  }
  return answer;
}

}  // namespace berth
