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
  [[nodiscard]] const TopologyReport* of(NodeId node) const { return find_in(reports_, cluster_.nodes().name(node)); }

  bool store(const api::CustomObject& object, bool exists) override;
  void pod_updated(PodId pod, const api::Pod& before) override;
  void pod_left(PodId pod, NodeId node) override;
  /// A kubelet gives out its zones as pods come.
  [[nodiscard]] bool orders_bindings(NodeId node) const override {
    return of(node) != nullptr && of(node)->topology.rejects_pods();
  }
  void copy_node(const std::string& model, const std::string& name) override;

 private:
  void set(const std::string& node, std::optional<TopologyReport> report);

  ClusterState& cluster_;
  StringMap<TopologyReport> reports_;
};

}  // namespace berth::plugins::numa
