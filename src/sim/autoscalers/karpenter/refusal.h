#pragma once

#include "sim/autoscalers/karpenter/provisioner.h"
#include "sim/autoscalers/node_autoscaler.h"

namespace berth::karpenter {

/// The first thing that keeps the pool from launching a node on which the pod would run. Nothing if it is only that
/// the pod's own turn has not come, as in a gang.
std::optional<scaling::NoScaleUp> why_not(SimulatedCluster& cluster, const ManagedPool& pool, PodId pod);

}  // namespace berth::karpenter
