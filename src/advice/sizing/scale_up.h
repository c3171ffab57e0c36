#pragma once

#include <span>

#include "advice/sizing/fleet.h"
#include "engine/scheduler.h"

namespace berth::sizing {

/// The nodes to ask for so that Pending pods are placed, beyond those that are `on_order`. Each is chosen by having
/// the engine fill those on offer. The cluster is left as it was.
std::vector<Offer> nodes_needed(ClusterState& cluster, Scheduler& scheduler, Fleet& fleet,
                                std::span<const PodId> pending, std::span<const Offer> on_order = {});

}  // namespace berth::sizing
