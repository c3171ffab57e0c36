#pragma once

#include "framework/plugin.h"
#include "plugins/dynamic_resources/devices.h"

namespace berth::plugins::devices {

/// For a scorer that cares which of a node's devices a claim gets.
class DeviceChooser : public virtual Plugin {
 public:
  /// The best first. Within each pool these are tried before the others, under all the same rules.
  virtual std::vector<const api::Device*> rank_devices(const CycleState& cycle, NodeId node) = 0;
};

}  // namespace berth::plugins::devices
