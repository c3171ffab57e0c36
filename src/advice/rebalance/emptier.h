#pragma once

#include "advice/rebalance/cordoning.h"
#include "advice/rebalance/node_pressure.h"

namespace berth::rebalance {

/// Pursues one strategy of the goal `empty`. A node is emptied wholly or not at all.
class Emptier {
 public:
  Emptier(Mover& mover, const NodePressure& pressure, const Strategy& strategy);

  /// One round, which returns what is left. Only the first round cordons.
  std::vector<Violation> run();

 private:
  [[nodiscard]] bool is_named() const { return !strategy_.nodes.empty(); }
  [[nodiscard]] bool is_packed(NodeId node) const;
  /// Whether the strategy would empty the node by cordoning it.
  [[nodiscard]] bool takes_cordon(NodeId node) const;
  /// What keeps the node in use, wherever its pods would land.
  [[nodiscard]] std::optional<std::string> restraint(NodeId node) const;
  [[nodiscard]] std::string why(NodeId node) const;
  [[nodiscard]] Violation violation(NodeId node, std::string obstacle) const;
  [[nodiscard]] NodeSet candidates_for_cordons() const;

  Mover::Outcome vacate(NodeId node);
  Mover::Outcome move_off(PodId pod, MoveGoal aim);
  std::vector<Violation> empty_by_cordoning();
  std::vector<Violation> empty_by_packing();

  Mover& mover_;
  ClusterState& cluster_;
  const NodePressure& pressure_;
  const Strategy& strategy_;
  NodePressure::Limits low_;
  std::vector<NodePressure::Limits> ceilings_;
  NodeSet idle_;  ///< Nodes with no pod to move, which may be cordoned so that they attract none.
  std::optional<std::vector<Violation>> left_by_cordoning_;
};

}  // namespace berth::rebalance
