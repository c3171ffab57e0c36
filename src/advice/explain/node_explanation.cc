#include "advice/explain/node_explanation.h"

#include <algorithm>

#include "sim/autoscalers/drain_rules.h"
#include "sim/autoscalers/scale_down.h"
#include "sim/simulated_cluster.h"

namespace berth {
namespace {

void take_removal(const std::expected<scaling::Removal, scaling::Obstacle>& outcome, NodeExplanation& answer) {
  if (outcome) {
    answer.removal = *outcome;
  } else {
    answer.refusal = outcome.error().message;
  }
}

/// A node may need others to go with it, and may be needed once others have gone. So this first lets the autoscalers do
/// what they would, as far as `cost` does.
void remove_in_turn(SimulatedCluster& cluster, scaling::NodeAutoscaler& autoscaler, NodeId node,
                    NodeExplanation& answer) {
  const auto alone = [&] {
    const Transaction undone(cluster.state().journal());
    return autoscaler.remove(node, true);
  }();
  const auto has_it = [&](const scaling::Removal& one) {
    return std::ranges::count(one.nodes, answer.node.name, &scaling::NodeSummary::name) > 0;
  };
  {
    Transaction others(cluster.state().journal());
    const std::vector<scaling::Removal> removals = scaling::consolidate(cluster, scaling::tries_to_come_to_rest);
    const auto own = std::ranges::find_if(removals, has_it);
    if (own != removals.end() && (!alone || own->nodes.size() == 1)) {
      answer.removal = *own;
      others.commit();
      return;
    }
    if (!alone) {
      answer.refusal = alone.error().message;
      return;
    }
    if (own == removals.end() && !autoscaler.remove(node, true)) {
      answer.is_needed_later = true;
      answer.refusal = "the autoscaler would first remove or replace other nodes, and then needs this one";
      return;
    }
  }
  take_removal(autoscaler.remove(node, true), answer);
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
  answer.has_empty_dir =
      std::ranges::any_of(pods, [&](PodId pod) { return state.pod(pod).object.eviction_blockers.has_empty_dir; });

  const Transaction undone(cluster.state().journal());
  std::set<std::string> applied;
  for (const scaling::Obstacle& obstacle : answer.obstacles) {
    if (obstacle.remedy && applied.insert(obstacle.remedy->summary).second) {
      obstacle.remedy->apply();
    }
  }
  if (autoscaler != nullptr) {
    remove_in_turn(cluster, *autoscaler, node, answer);
  } else {
    take_removal(scaling::vacate(cluster, std::array{node}), answer);
  }
  if (!answer.removal) {
    return answer;
  }
  for (const PodId pod : pods) {
    answer.moves.push_back(
        {.pod = state.pod(pod).object.meta.key(), .node = state.nodes().name(state.pod(pod).node.value())});
  }
  return answer;
}

}  // namespace berth
