#pragma once

#include "cluster/cluster_state.h"

/// The disruption controller, offline.
namespace berth {

/// Gives each budget that has no status the one that follows from the pods there are.
void derive_budget_status(ClusterState& cluster);

/// Takes one disruption from each budget that covers a pod that is being evicted.
void charge_budgets(ClusterState& cluster, PodId evicted);

}  // namespace berth
