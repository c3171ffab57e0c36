#pragma once

#include <chrono>
#include <memory>

#include "framework/binding.h"
#include "state/cluster_state.h"

namespace berth::plugins {

/// One of a pod's claims that waited for its first consumer.
struct VolumeChoice {
  std::string claim;
  std::string volume;  ///< The one that is reserved for it. Empty if one is to be provisioned for the pod's node.
};

/// Writes the choices, which the state already assumes, and waits until all the pod's volumes are ready.
std::shared_ptr<PreBindWork> bind_volumes(ClusterState& cluster, PodId pod, std::vector<VolumeChoice> choices,
                                          std::chrono::seconds timeout);

}  // namespace berth::plugins
