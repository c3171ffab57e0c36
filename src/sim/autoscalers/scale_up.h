#pragma once

#include <span>

#include "scheduler/scheduler.h"
#include "sim/autoscalers/fleet.h"

namespace berth::sizing {

/// The nodes to ask for so that Pending pods are placed, beyond those that are `on_order`. Each is chosen by having
/// the scheduler fill those on offer. The cluster is left as it was.
std::vector<Offer> nodes_needed(ClusterState& cluster, Scheduler& scheduler, Fleet& fleet,
                                std::span<const PodId> pending, std::span<const Offer> on_order = {});

/// Why a pool has no node for a Pending pod.
struct NoScaleUp {
  std::string pod;
  std::string pool;
  std::string reason;
};

/// For the first few pods that differ.
std::vector<NoScaleUp> why_unprovided(ClusterState& cluster, Scheduler& scheduler, Fleet& fleet,
                                      const std::vector<PodId>& pending);

}  // namespace berth::sizing
