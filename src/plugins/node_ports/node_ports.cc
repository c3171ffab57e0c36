#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "framework/filter_results.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

bool share_a_port(const PodShape& one, const PodShape& other) {
  return std::ranges::find_first_of(one.host_ports, other.host_ports, collide) != one.host_ports.end();
}

class NodePorts final : public FilterPlugin, public EnqueueExtensions, public PreFilterExtensions, public RefusalFacts {
 public:
  void filter(const CycleState& cycle, FilterResults& results) override {
    if (cycle.shape.host_ports.empty()) {
      return;
    }
    NodeSet& passing = results.add({.reads_pods = true, .resolvable = true});
    for (const api::Port& port : cycle.shape.host_ports) {
      cycle.cluster.ports().for_each_collision(port, [&](const NodeCounts& takers) {
        for (const NodeCount& count : takers) {
          passing.erase(count.node);
        }
      });
    }
  }

  [[nodiscard]] std::string reason(const CycleState& /*cycle*/, std::size_t /*tag*/) const override {
    return "node(s) didn't have free ports for the requested pod ports";
  }

  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t /*tag*/, NodeId node) const override {
    static constexpr std::array<std::string_view, 3> protocols{"TCP", "UDP", "SCTP"};
    for (const api::Port& port : cycle.shape.host_ports) {
      if (is_taken(cycle, port, node)) {
        return fmt::format("host port {}/{} is taken", port.host_port, protocols.at(index(port.protocol)));
      }
    }
    return "a host port is held for a nominated pod";
  }

  [[nodiscard]] std::optional<PodId> blocker(const CycleState& cycle, std::size_t /*tag*/, NodeId node) const override {
    return cycle.cluster.find_pod_info(node, [&](const PodShape& other) { return share_a_port(other, cycle.shape); });
  }

  [[nodiscard]] EventSet events_to_register() const override { return {cluster_event::pod_left}; }

  [[nodiscard]] bool queueing_hint(const ClusterState& /*cluster*/, const PodShape& refused,
                                   const NodeChange& change) const override {
    return change.pod == nullptr || (change.has_left && share_a_port(*change.pod, refused));
  }

  void focus(const CycleState& cycle, NodeId node) override {
    taken_.clear();
    held_for_nominated_pods_ = 0;
    for (const PodInfo& pod_info : cycle.cluster.pod_infos(node)) {
      adjust(cycle, {.id = pod_info.pod, .pod = *pod_info.shape, .sign = 1});
    }
  }

  // kube-scheduler keeps a set of ports, not counts: removing a pod frees its port even if another pod has the same.
  void adjust(const CycleState& cycle, const PodAdjustment& change) override {
    for (const api::Port& theirs : change.pod.host_ports) {
      if (std::ranges::none_of(cycle.shape.host_ports, [&](const api::Port& ours) { return collide(ours, theirs); })) {
        continue;
      }
      if (change.is_nominated_pod) {
        held_for_nominated_pods_ += change.sign;
        continue;
      }
      std::erase_if(taken_,
                    [&](const api::Port* port) { return collide(*port, theirs) && port->host_ip == theirs.host_ip; });
      if (change.sign > 0) {
        taken_.push_back(&theirs);
      }
    }
  }

  [[nodiscard]] bool passes(std::size_t /*tag*/) const override {
    return taken_.empty() && held_for_nominated_pods_ == 0;
  }

 private:
  static bool is_taken(const CycleState& cycle, const api::Port& port, NodeId node) {
    bool taken = false;
    cycle.cluster.ports().for_each_collision(
        port, [&](const NodeCounts& takers) { taken = taken || takers.on(node).all() > 0; });
    return taken;
  }

  // The ports on the node in focus that collide with the pod's.
  std::vector<const api::Port*> taken_;
  int held_for_nominated_pods_ = 0;
};

std::unique_ptr<Plugin> make_node_ports(const api::Field& /*args*/, const Handle& /*handle*/) {
  return std::make_unique<NodePorts>();
}

}  // namespace

/// Refuses nodes where a host port of the pod's is taken.
Registration node_ports_plugin() {
  using enum Point;
  return {.name = "NodePorts", .points = {pre_filter, filter}, .make = make_node_ports, .code = ReasonCode::host_port};
}

}  // namespace berth::plugins
