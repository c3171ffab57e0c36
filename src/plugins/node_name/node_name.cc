#include "plugins/node_name/node_name.h"

#include "engine/sieve.h"

namespace berth::plugins {
namespace {

/// A pod that names a node is there already and never queues, so in practice this has nothing to refuse.
class NodeName final : public Filter {
 public:
  void filter(const Cycle& cycle, Sieve& sieve) override {
    const std::string& wanted = cycle.pod.object.node_name;
    if (wanted.empty()) {
      return;
    }
    NodeSet named(cycle.cluster.nodes().capacity());
    if (const auto node = cycle.cluster.nodes().find(wanted)) {
      named.insert(*node);
    }
    sieve.add({}) &= named;
  }

  [[nodiscard]] std::string reason(const Cycle& /*cycle*/, std::size_t /*tag*/) const override {
    return "node(s) didn't match the requested node name";
  }

  [[nodiscard]] std::string detail(const Cycle& cycle, std::size_t /*tag*/, NodeId /*node*/) const override {
    return "the pod names node " + cycle.pod.object.node_name;
  }
};

}  // namespace

std::unique_ptr<Plugin> make_node_name(const api::Field& /*args*/) { return std::make_unique<NodeName>(); }

}  // namespace berth::plugins
