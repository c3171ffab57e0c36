#include <fmt/format.h>
#include <fmt/ranges.h>

#include "plugins/registry.h"

namespace berth::plugins {
namespace {

class SchedulingGates final : public PreEnqueuePlugin {
 public:
  [[nodiscard]] std::optional<std::string> hold(const api::Pod& pod) const override {
    const std::vector<std::string>& gates = pod.spec->handling->gates;
    if (gates.empty()) {
      return std::nullopt;
    }
    return fmt::format("waiting for scheduling gates: [{}]", fmt::join(gates, " "));
  }
};

std::unique_ptr<Plugin> make_scheduling_gates(const api::Field& /*args*/, const Handle& /*handle*/) {
  return std::make_unique<SchedulingGates>();
}

}  // namespace

/// Keeps a pod out of the queue while it has a scheduling gate.
Registration scheduling_gates_plugin() {
  using enum Point;
  return {.name = "SchedulingGates", .points = {pre_enqueue}, .make = make_scheduling_gates};
}

}  // namespace berth::plugins
