#pragma once

#include <span>

#include "sim/autoscalers/cluster_autoscaler/settings.h"
#include "sim/autoscalers/fleet/allowance.h"

namespace berth::cluster_autoscaler {

/// What may still be added to the cluster as a whole.
scaling::Allowance total_allowance(const SimulatedCluster& cluster, const Settings& settings);

/// The nodes to ask these pools for, so that the pods are placed. The scheduler says which offers suit each pod, and
/// nodes are then filled on paper, one at a time. The cluster is left as it was.
std::vector<scaling::Launch> estimate(SimulatedCluster& cluster, std::span<const std::size_t> pools,
                                      std::span<const PodId> pods, const Settings& settings);

}  // namespace berth::cluster_autoscaler
