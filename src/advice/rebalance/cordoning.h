#pragma once

#include "advice/rebalance/mover.h"

namespace berth::rebalance {

/// Empties nodes by cordoning them first, which works under any profile. They are all cordoned before the first pod
/// moves, so that no pod lands on a node that is emptied later.
class Cordoning {
 public:
  /// Why each of the nodes that were not emptied stays.
  using Obstacles = std::map<NodeId, std::string>;
  /// Moves all of a node's pods, or none.
  using Vacate = std::function<Mover::Outcome(NodeId)>;

  Cordoning(Mover& mover, Vacate vacate) : mover_(mover), cluster_(mover.cluster()), vacate_(std::move(vacate)) {}

  /// Of `candidates`, with the emptiest first, those whose pods the other nodes can take. No pod is put on an `idle`
  /// node meanwhile. It changes nothing.
  std::vector<NodeId> choose(const std::vector<NodeId>& candidates, const NodeSet& idle, Obstacles& obstacles);
  /// Cordons and empties these. Where that fails, the later nodes are given up first, and are not cordoned.
  void empty(std::vector<NodeId> nodes, Obstacles& obstacles);

 private:
  /// Uncordons as few as it can of the last of `closed`, and takes those that get pods off that list.
  Mover::Outcome vacate_into_fullest(NodeId node, std::vector<NodeId>& closed);

  Mover& mover_;
  ClusterState& cluster_;
  Vacate vacate_;
  std::map<NodeId, api::Node> uncordoned_;  ///< The candidates as they were.
};

}  // namespace berth::rebalance
