#pragma once

#include "cluster/cluster_state.h"

/// The disruption controller, offline.
namespace berth {

/// Gives each budget that has no status the one that follows from the pods there are.
void derive_budget_status(ClusterState& cluster);

/// Of the pods that a budget selects.
struct Health {
  std::int64_t expected = 0;
  std::int64_t healthy = 0;
};

/// How many more pods are healthy than the budget asks for. Negative if it is short.
std::int64_t spare_pods(const api::DisruptionBudget& budget, Health health);

bool is_healthy(const PodRecord& pod);

/// Valid until a budget comes or goes.
std::vector<const api::DisruptionBudget*> budgets_of(const ClusterState& cluster, const api::Meta& pod);

std::shared_ptr<const Tally> tally_of(const ClusterState& cluster, const api::DisruptionBudget& budget);

/// Takes one disruption from each budget that covers a pod that is being evicted.
void charge_budgets(ClusterState& cluster, PodId evicted);

}  // namespace berth
