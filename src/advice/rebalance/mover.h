#pragma once

#include <expected>
#include <functional>

#include "advice/rebalance/eviction_filter.h"
#include "advice/rebalance/node_utilization.h"
#include "advice/rebalance/rebalance.h"
#include "advice/rebalance/replicas.h"
#include "advice/rebalance/spread_rules.h"

namespace berth::rebalance {

/// What a move is for.
struct MoveGoal {
  const Strategy& strategy;
  std::string why;
  std::function<bool(NodeId)> is_served_by;  ///< Asked with the pod off its node. Without it, any other node serves.
  std::string_view otherwise;                ///< What is wrong with a node that does not.
  const SpreadRule* mended = nullptr;        ///< A rule that must come closer to being kept.
};

/// Makes a move only where the scheduler would. All that it does, a Transaction can undo.
class Mover {
 public:
  /// The error says what is in the way.
  using Outcome = std::expected<void, std::string>;

  Mover(SimulatedCluster& simulated, Scheduler& scheduler, const DeschedulerPolicy& wishes);

  /// Why a placed pod may not be evicted, wherever it would land.
  [[nodiscard]] std::optional<std::string> restraint(PodId pod, const Strategy& strategy) const;
  /// Moves the pod if every node that its replacement could get serves the aim, and harms no other rule.
  Outcome move(PodId pod, const MoveGoal& aim);
  /// Does nothing to a node that is cordoned already.
  void cordon(NodeId node);
  /// Gives the Pending pods their turn, without preemption.
  void place_pending();

  [[nodiscard]] ClusterState& cluster() const { return cluster_; }
  [[nodiscard]] Scheduler& scheduler() const { return scheduler_; }
  [[nodiscard]] const NodeUtilization& gauge() const { return gauge_; }
  [[nodiscard]] const SpreadRules& spread() const { return spread_; }
  [[nodiscard]] const std::vector<Move>& moves() const { return moves_; }
  [[nodiscard]] const std::vector<NodeId>& cordons() const { return cordons_; }
  [[nodiscard]] const DeschedulerPolicy& wishes() const { return wishes_; }
  [[nodiscard]] std::size_t pending() const;

 private:
  class DestinationCheck;

  /// Puts the evicted pod on its node again, as it is until its grace period ends.
  PodId linger(api::Pod evicted, NodeId node);
  Outcome land(PodId pod, const api::Pod& evicted, const DestinationCheck& judge, Move& move);
  Outcome land_first(PodId pod, const api::Pod& evicted, const DestinationCheck& judge, Move& move);
  void record(PodId pod, Move move);

  SimulatedCluster& simulated_;
  ClusterState& cluster_;
  Scheduler& scheduler_;
  const DeschedulerPolicy& wishes_;
  EvictionFilter eviction_filter_;
  Replicas replicas_;
  SpreadRules spread_;
  NodeUtilization gauge_;
  std::vector<PodId> waiting_;  ///< Those that were Pending at the start, in queue order.
  std::vector<Move> moves_;
  std::vector<NodeId> cordons_;
  std::map<PodId, std::size_t> by_pod_;
  std::map<NodeId, std::size_t> by_node_;
  std::map<std::string, std::size_t> by_namespace_;
};

}  // namespace berth::rebalance
