#include "sim/controllers/budgets.h"

#include "state/pod_index.h"

#include <algorithm>
#include <vector>

namespace berth {
namespace {

void store_status(ClusterState& cluster, const api::DisruptionBudget& budget, std::int64_t spare) {
  api::DisruptionBudget updated = budget;
  updated.disruptions_allowed = std::max<std::int64_t>(0, spare);
  updated.shortfall = std::max<std::int64_t>(0, -spare);
  if (updated.disruptions_allowed != budget.disruptions_allowed || updated.shortfall != budget.shortfall) {
    store(cluster, std::move(updated));
  }
}

}  // namespace

Health health_of(const ClusterState& cluster, const api::DisruptionBudget& budget) {
  return cluster.pod_index().health_of(
      *cluster.selector_counts({{.selector = budget.selector, .namespaces = {budget.meta.namespace_name}}}));
}

std::int64_t spare_pods(const api::DisruptionBudget& budget, Health health) {
  std::int64_t needed = 0;
  if (budget.min_available) {
    needed = budget.min_available->rounded_up(health.expected);
  } else if (budget.max_unavailable) {
    needed = std::max<std::int64_t>(0, health.expected - budget.max_unavailable->rounded_up(health.expected));
  }
  return health.healthy - needed;
}

void update_budget_status(ClusterState& cluster, WhichBudgets which) {
  for (const auto& [name, budget] : Listers::Budgets(cluster.listers().budgets())) {
    if (which == WhichBudgets::all || !budget.disruptions_allowed) {
      store_status(cluster, budget, spare_pods(budget, health_of(cluster, budget)));
    }
  }
}

std::vector<const api::DisruptionBudget*> budgets_of(const ClusterState& cluster, const api::Meta& pod) {
  std::vector<const api::DisruptionBudget*> covering;
  const Listers::Budgets& budgets = cluster.listers().budgets();
  for (auto entry = budgets.lower_bound({pod.namespace_name, ""});
       entry != budgets.end() && entry->first.first == pod.namespace_name; ++entry) {
    if (const api::DisruptionBudget& budget = entry->second; budget.selector && budget.selector->matches(*pod.labels)) {
      covering.push_back(&budget);
    }
  }
  return covering;
}

void charge_budgets(ClusterState& cluster, PodId evicted) {
  if (const PodRecord& pod = cluster.pod(evicted); pod.is_healthy()) {
    for (const api::DisruptionBudget* budget : budgets_of(cluster, pod.object.meta)) {
      store_status(cluster, *budget, budget->disruptions_allowed.value_or(0) - budget->shortfall - 1);
    }
  }
}

}  // namespace berth
