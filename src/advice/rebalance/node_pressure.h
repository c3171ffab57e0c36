#pragma once

#include "advice/rebalance/mover.h"

namespace berth::rebalance {

/// Whether the pod keeps its node in use.
inline bool occupies(const api::Meta& pod) { return !pod.terminating && !pod.owner->ties_to_node(); }

/// Those of `pods` that occupy their nodes: the least important first, and of those the youngest.
std::vector<PodId> in_order_of_going(const ClusterState& cluster, std::vector<PodId> pods);

/// Which nodes are hot, little used or idle, as pods are moved.
class NodePressure {
 public:
  using Limits = NodeUtilization::Limits;

  NodePressure(const Mover& mover, const DeschedulerPolicy& wishes)
      : mover_(mover), cluster_(mover.cluster()), gauge_(mover.gauge()), wishes_(wishes) {}

  [[nodiscard]] bool is_in_use(NodeId node) const;
  [[nodiscard]] bool is_packed(PodId pod) const;
  /// Where requests are packed on purpose, a full node is no hot one.
  [[nodiscard]] bool minds_heat(PodId pod, const Limits& limits) const { return limits.by_load || !is_packed(pod); }
  [[nodiscard]] bool is_hot(NodeId node, const Limits& limits) const;
  /// Those of all the strategies that relieve.
  [[nodiscard]] std::vector<Limits> ceilings() const;
  [[nodiscard]] bool stays_cool(NodeId node, PodId guest, const std::vector<Limits>& all) const;
  /// Empty unless there are more of them than the strategy tolerates.
  [[nodiscard]] NodeSet little_used(const Strategy& strategy) const;
  /// The resource that is furthest past its limit, or closest to it.
  [[nodiscard]] ResourceId tightest(NodeId node, const Limits& limits) const;
  [[nodiscard]] std::string describe_use(NodeId node, const Limits& limits) const;
  /// The emptiest first or, with a `direction` of -1, the fullest.
  [[nodiscard]] std::vector<NodeId> sorted(const NodeSet& nodes, const Limits& limits, double direction) const;

 private:
  const Mover& mover_;
  const ClusterState& cluster_;
  const NodeUtilization& gauge_;
  const DeschedulerPolicy& wishes_;
};

}  // namespace berth::rebalance
