#include "plugins/node_unschedulable/node_unschedulable.h"

#include "engine/sieve.h"

namespace berth::plugins {
namespace {

class NodeUnschedulable final : public Filter {
 public:
  void filter(const Cycle& cycle, Sieve& sieve) override {
    const NodeSet& cordoned = cycle.cluster.nodes().cordoned();
    if (!cordoned.empty() && !api::tolerates(*cycle.shape.spec->tolerations, cordon_)) {
      sieve.add({}) -= cordoned;
    }
  }

  [[nodiscard]] std::string reason(const Cycle& /*cycle*/, std::size_t /*tag*/) const override {
    return "node(s) were unschedulable";
  }

  [[nodiscard]] std::string detail(const Cycle& /*cycle*/, std::size_t /*tag*/, NodeId /*node*/) const override {
    return "cordoned";
  }

  [[nodiscard]] bool queueing_hint(const ClusterState& cluster, const PodShape& /*refused*/,
                                   const ClusterEvent& event) const override {
    return event.pod == nullptr && !cluster.nodes().cordoned().contains(event.node);
  }

 private:
  api::Taint cordon_{.key = std::string(api::unschedulable_taint), .effect = api::Effect::no_schedule};
};

}  // namespace

std::unique_ptr<Plugin> make_node_unschedulable(const api::Field& /*args*/) {
  return std::make_unique<NodeUnschedulable>();
}

}  // namespace berth::plugins
