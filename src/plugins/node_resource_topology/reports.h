#pragma once

#include "base/string_map.h"
#include "plugins/node_resource_topology/node_topology.h"
#include "state/cluster_state.h"

namespace berth::plugins::numa {

/// A node's NodeResourceTopology, and what has happened since it came.
struct TopologyReport {
  api::NodeTopology topology;
  std::uint64_t last_assumption = 0;  ///< It cannot know of a pod with a later one.
  api::ResourceList departed;         ///< The aligned requests of earlier pods that have left.

  [[nodiscard]] bool may_know_of(const PodRecord& pod) const {
    return pod.assumption <= last_assumption && (pod.assumption == 0 || !pod.object.node_name.empty());
  }
};

/// They are kept by name, since a report can come before its node.
class TopologyReports final : public StateExtension {
 public:
  explicit TopologyReports(ClusterState& cluster) : cluster_(cluster) {}

  [[nodiscard]] bool empty() const { return reports_.empty(); }
  /// Null if the node has none, or one that has expired.
  [[nodiscard]] const TopologyReport* of(NodeId node) const;
  [[nodiscard]] std::size_t count_expired() const;

  bool store(const api::CustomObject& object, bool exists) override;
  void pod_updated(PodId pod, const api::Pod& before) override;
  void pod_rejected(const api::Pod& pod) override { last_rejected_ = pod.meta.uid; }
  void pod_left(PodId pod, NodeId node) override;
  /// A kubelet gives out its zones as pods come.
  [[nodiscard]] bool orders_bindings(NodeId node) const override;
  std::string_view expire() override;
  void copy_node(const std::string& model, const std::string& name) override;

 private:
  void set(const std::string& node, std::optional<TopologyReport> report);
  /// The state's time or, if it has none, the time of the newest report.
  [[nodiscard]] api::Time now() const { return cluster_.time().value_or(newest_); }

  ClusterState& cluster_;
  std::optional<std::string> last_rejected_;  ///< It is about to leave, and no report has held it.
  api::Time newest_ = 0;
  api::Time expired_before_ = 0;
  StringMap<TopologyReport> reports_;
};

}  // namespace berth::plugins::numa
