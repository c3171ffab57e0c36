#pragma once

#include <span>

#include "advice/sizing/fleet.h"
#include "engine/scheduler.h"

namespace berth::sizing {

/// The nodes to ask for so that Pending pods are placed, beyond those that are `on_order`. Each is chosen by having
/// the engine fill those on offer. The cluster is left as it was.
std::vector<Offer> nodes_needed(ClusterState& cluster, Scheduler& scheduler, Fleet& fleet,
                                std::span<const PodId> pending, std::span<const Offer> on_order = {});

/// Why a pool has no node for a Pending pod.
struct Unprovided {
  std::string pod;
  std::string pool;
  std::string reason;
};

/// For the first few pods that differ.
std::vector<Unprovided> why_unprovided(ClusterState& cluster, Scheduler& scheduler, Fleet& fleet,
                                       const std::vector<PodId>& pending);

}  // namespace berth::sizing
