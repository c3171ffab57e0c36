#include "framework/filter_results.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

class NodeUnschedulable final : public FilterPlugin, public EnqueueExtensions {
 public:
  void filter(const CycleState& cycle, FilterResults& results) override {
    const NodeSet& cordoned = cycle.cluster.nodes().cordoned();
    if (!cordoned.empty() && !api::tolerates(*cycle.shape.spec->tolerations, cordon_)) {
      results.add({}) -= cordoned;
    }
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t /*tag*/) const override {
    return "node(s) were unschedulable";
  }

  [[nodiscard]] std::string detail(const CycleState& /*cycle*/, std::size_t /*tag*/, NodeId /*node*/) const override {
    return "cordoned";
  }

  [[nodiscard]] bool queueing_hint(const ClusterState& cluster, const PodShape& /*refused*/,
                                   const NodeChange& change) const override {
    return change.pod == nullptr && !cluster.nodes().cordoned().contains(change.node);
  }

 private:
  api::Taint cordon_{.key = std::string(api::unschedulable_taint), .effect = api::Effect::no_schedule};
};

std::unique_ptr<Plugin> make_node_unschedulable(const api::Field& /*args*/, const Handle& /*handle*/) {
  return std::make_unique<NodeUnschedulable>();
}

}  // namespace

/// Refuses cordoned nodes, unless the pod tolerates the cordon.
Registration node_unschedulable_plugin() {
  using enum Point;
  return {.name = "NodeUnschedulable",
          .points = {filter},
          .make = make_node_unschedulable,
          .code = ReasonCode::node_unschedulable};
}

}  // namespace berth::plugins
