#include "plugins/registry.h"

namespace berth::plugins {
namespace {

class DefaultBinder final : public BindPlugin {
 public:
  std::optional<Write> bind(const CycleState& cycle, NodeId node) override {
    return BindPod{.pod = cycle.id, .node = node};
  }
};

std::unique_ptr<Plugin> make_default_binder(const api::Field& /*args*/, const Handle& /*handle*/) {
  return std::make_unique<DefaultBinder>();
}

}  // namespace

/// Binds a pod through the API server.
Registration default_binder_plugin() {
  using enum Point;
  return {.name = "DefaultBinder", .points = {bind}, .make = make_default_binder};
}

}  // namespace berth::plugins
