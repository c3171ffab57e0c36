#include "framework/filter_results.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

/// A pod that names a node is there already and never queues, so in practice this has nothing to refuse.
class NodeName final : public FilterPlugin {
 public:
  void filter(const CycleState& cycle, FilterResults& results) override {
    const std::string& wanted = cycle.pod.object.node_name;
    if (wanted.empty()) {
      return;
    }
    NodeSet named(cycle.cluster.nodes().capacity());
    if (const auto node = cycle.cluster.nodes().find(wanted)) {
      named.insert(*node);
    }
    results.add({}) &= named;
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t /*tag*/) const override {
    return "node(s) didn't match the requested node name";
  }

  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t /*tag*/, NodeId /*node*/) const override {
    return "the pod names node " + cycle.pod.object.node_name;
  }
};

std::unique_ptr<Plugin> make_node_name(const api::Field& /*args*/, const Handle& /*handle*/) {
  return std::make_unique<NodeName>();
}

}  // namespace

/// Refuses every node but the one that a pod names.
Registration node_name_plugin() {
  using enum Point;
  return {.name = "NodeName", .points = {filter}, .make = make_node_name};
}

}  // namespace berth::plugins
