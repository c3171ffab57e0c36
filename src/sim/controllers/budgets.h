#pragma once

#include "state/cluster_state.h"

/// The disruption controller.
namespace berth {

/// Of the pods that the budget selects, as they are now.
Health health_of(const ClusterState& cluster, const api::DisruptionBudget& budget);

/// How many more pods are healthy than the budget asks for. Negative if it is short.
std::int64_t spare_pods(const api::DisruptionBudget& budget, Health health);

enum class WhichBudgets : std::uint8_t { without_status, all };

/// Gives these budgets the status that follows from the pods there are.
void update_budget_status(ClusterState& cluster, WhichBudgets which);

/// Valid until a budget comes or goes.
std::vector<const api::DisruptionBudget*> budgets_of(const ClusterState& cluster, const api::Meta& pod);

/// Takes one disruption from each budget that covers a pod that is being evicted.
void charge_budgets(ClusterState& cluster, PodId evicted);

}  // namespace berth
