#pragma once

#include "advice/cost/action.h"
#include "sim/autoscalers/karpenter/karpenter.h"

namespace berth::cost {

/// Karpenter only ever replaces nodes with one node, and fills the largest type first. These plays make NodeClaims for
/// a fleet that it would not find, and drain the old nodes onto that.
Rivals replacement_plays(SimulatedCluster& cluster, karpenter::Karpenter& autoscaler);

}  // namespace berth::cost
