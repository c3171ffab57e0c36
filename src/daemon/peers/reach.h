#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "daemon/peers/duty.h"
#include "engine/plugin.h"

namespace berth::peers {

/// How far a pod's hard rules reach, beyond what the holder of its node checks again.
struct Reach {
  /// The homes that the holder of the global lease needs, to decide it. Empty if its own home will do.
  Duties homes;
  /// Pods that it may need to be where they are thought to be. It waits while one of those is only proposed.
  std::vector<std::shared_ptr<const Tally>> relies_on;
};

Reach reach_of(const PodShape& pod, const std::vector<Dependence>& dependences, std::string_view partition_label);

}  // namespace berth::peers
