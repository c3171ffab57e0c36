#pragma once

#include "sim/simulated_cluster.h"

/// The disruption controller.
namespace berth {

/// Of the pods that a budget selects.
struct BudgetCounts {
  std::int64_t expected = 0;
  std::int64_t healthy = 0;
  std::string unscalable;  ///< A workload that keeps the controller from counting, as in "job/report".
};

/// Whether the budget goes by the replicas of its pods' workloads, and not by the pods that there are.
bool needs_scale(const api::DisruptionBudget& budget);
/// Whether the kind has no scale subresource to read those from.
bool lacks_scale(api::WorkloadKind kind);

BudgetCounts count_pods(const SimulatedCluster& cluster, const api::DisruptionBudget& budget);

/// How many more pods are healthy than the budget asks for. Negative if it is short.
std::int64_t spare_pods(const api::DisruptionBudget& budget, const BudgetCounts& counts);

enum class WhichBudgets : std::uint8_t { without_status, all };

/// Gives these budgets the status that follows from the pods there are.
void update_budget_status(SimulatedCluster& cluster, WhichBudgets which);

/// Valid until a budget comes or goes.
std::vector<const api::DisruptionBudget*> budgets_of(const ClusterState& cluster, const api::Meta& pod);

/// Takes one disruption from each budget that covers a pod that is being evicted.
void charge_budgets(ClusterState& cluster, PodId evicted);

/// As spare_pods().
inline std::int64_t spare_by_status(const api::DisruptionBudget& budget) {
  return budget.disruptions_allowed.value_or(0) - budget.shortfall;
}
void store_status(ClusterState& cluster, const api::DisruptionBudget& budget, std::int64_t spare);

}  // namespace berth
