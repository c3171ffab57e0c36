#include "plugins/scheduling_gates/scheduling_gates.h"

#include <fmt/format.h>

namespace berth::plugins {
namespace {

class SchedulingGates final : public PreEnqueue {
 public:
  [[nodiscard]] std::optional<std::string> hold(const api::Pod& pod) const override {
    const std::vector<std::string>& gates = pod.spec->handling->gates;
    if (gates.empty()) {
      return std::nullopt;
    }
    return fmt::format("waiting for scheduling gates: [{}]", fmt::join(gates, " "));
  }
};

}  // namespace

std::unique_ptr<Plugin> make_scheduling_gates(const api::Field& /*args*/) {
  return std::make_unique<SchedulingGates>();
}

}  // namespace berth::plugins
