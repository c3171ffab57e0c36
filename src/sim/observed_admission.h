#pragma once

#include "sim/simulated_cluster.h"

namespace berth {

/// Tells the cluster's Admission what its pods and the input's dry runs show: which optional plugins are on, and what
/// webhooks add. Requires that the state holds the present pods, and no other.
void observe_admission(SimulatedCluster& cluster, const api::Input& input);

}  // namespace berth
