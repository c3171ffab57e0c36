#include "plugins/default_binder/default_binder.h"

namespace berth::plugins {
namespace {

class DefaultBinder final : public Binder {
 public:
  std::optional<Write> bind(const Cycle& cycle, NodeId node) override { return BindPod{.pod = cycle.id, .node = node}; }
};

}  // namespace

std::unique_ptr<Plugin> make_default_binder(const api::Field& /*args*/) { return std::make_unique<DefaultBinder>(); }

}  // namespace berth::plugins
