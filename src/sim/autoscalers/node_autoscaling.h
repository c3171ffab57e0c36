#pragma once

#include "sim/autoscalers/node_autoscaler.h"

namespace berth::scaling {

/// Those that the simulated cluster reads: the plugins', Kueue's, the autoscalers' and the price lists'.
const api::KindRegistry& simulated_kinds();

/// Whether a pod would have to leave its node for that to go. Those of DaemonSets need not.
bool must_move(const PodRecord& pod);

/// A node that a simulation has added.
struct NewNode {
  NodeSummary node;
  Launch launch;
  std::string_view autoscaler;  ///< Its name().
};

/// The part of a SimulatedCluster in which nodes come and go: the fleet, and the autoscalers that the input shows.
class NodeAutoscaling {
 public:
  explicit NodeAutoscaling(SimulatedCluster& cluster) : cluster_(cluster), fleet_(cluster) {}

  /// Call once the input's nodes are in the state, and before any is changed.
  void set_up(api::Input& input);
  /// Call once the workloads have made their first pods. Adds the nodes that come whatever is Pending.
  void start();
  /// Call before those. The pools are then known, and stay as they are.
  void forbid_new_nodes() { may_add_ = false; }

  [[nodiscard]] Fleet& fleet() { return fleet_; }
  [[nodiscard]] const Fleet& fleet() const { return fleet_; }
  [[nodiscard]] const std::vector<std::unique_ptr<NodeAutoscaler>>& autoscalers() const { return autoscalers_; }
  /// Null for a node that none of them manages.
  [[nodiscard]] NodeAutoscaler* autoscaler_of(NodeId node) const;
  [[nodiscard]] bool may_add_nodes() const { return may_add_; }
  [[nodiscard]] bool adds_nodes() const { return may_add_ && !autoscalers_.empty(); }
  /// Of the input's nodes, before anything was changed.
  [[nodiscard]] const Price& first_price() const { return first_price_; }

  /// Those that start() has added to static pools, and that have no pod yet.
  [[nodiscard]] std::vector<NodeId> starting_static_nodes() const;
  /// Those of the pods that an autoscaler would look at.
  [[nodiscard]] std::vector<PodId> provisionable(std::vector<PodId> pods) const;
  /// What the first autoscaler that has anything for these pods would ask for.
  std::vector<Launch> scale_up(std::vector<PodId> pending);
  /// For each pool. It is empty where no pool is to blame.
  std::vector<NoScaleUp> why_unprovided(PodId pod);
  /// For the first few pods that differ.
  std::vector<NoScaleUp> why_unprovided(std::span<const PodId> pending);

  [[nodiscard]] NodeSummary summary_of(NodeId node) const;
  /// Nothing for a node of the input.
  [[nodiscard]] std::optional<NewNode> new_node(NodeId node) const;
  /// Whether the pod is placed on a node that is not of the input.
  [[nodiscard]] bool is_on_new_node(PodId pod) const;

 private:
  void top_up(std::size_t pool);

  SimulatedCluster& cluster_;
  Fleet fleet_;
  std::vector<std::unique_ptr<NodeAutoscaler>> autoscalers_;
  Price first_price_;
  bool may_add_ = true;
};

/// What the scheduler has against a pod on a new node of this offer. Empty if nothing.
std::string refusal_on(SimulatedCluster& cluster, PodId pod, const Offer& offer);

}  // namespace berth::scaling
