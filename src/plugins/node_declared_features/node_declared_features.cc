#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "framework/filter_results.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

std::vector<std::string> undeclared_features(const CycleState& cycle, NodeId node) {
  std::vector<std::string> wanted = cycle.shape.spec->containers->node_features;
  std::erase_if(wanted, [&](const std::string& feature) {
    return std::ranges::count(cycle.cluster.nodes()[node].declared_features, feature) > 0;
  });
  return wanted;
}

class NodeDeclaredFeatures final : public FilterPlugin {
 public:
  void filter(const CycleState& cycle, FilterResults& results) override {
    if (cycle.shape.spec->containers->node_features.empty() ||
        !cycle.cluster.features().has(api::Feature::node_declared_features)) {
      return;
    }
    NodeSet& passing = results.add({});
    for (const NodeId node : cycle.cluster.nodes().present()) {
      passing.set(node, undeclared_features(cycle, node).empty());
    }
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t /*tag*/) const override {
    return "node(s) didn't match Pod's required features";
  }

  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t /*tag*/, NodeId node) const override {
    return fmt::format("its kubelet does not declare {}", fmt::join(undeclared_features(cycle, node), " or "));
  }
};

std::unique_ptr<Plugin> make_node_declared_features(const api::Field& /*args*/, const Handle& /*handle*/) {
  return std::make_unique<NodeDeclaredFeatures>();
}

}  // namespace

/// Refuses nodes whose kubelet does not declare a feature that the pod uses.
Registration node_declared_features_plugin() {
  using enum Point;
  return {.name = "NodeDeclaredFeatures",
          .points = {pre_filter, filter},
          .make = make_node_declared_features,
          .feature = api::Feature::node_declared_features};
}

}  // namespace berth::plugins
