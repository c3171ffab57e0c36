#include "workloads/budgets.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

namespace berth {

namespace {

/// Stores the budget as it is with this many more healthy pods, or fewer.
void credit_budget(ClusterState& cluster, api::DisruptionBudget budget, std::int64_t pods) {
  const std::int64_t spare = budget.disruptions_allowed.value_or(0) - budget.shortfall + pods;
  budget.disruptions_allowed = std::max<std::int64_t>(0, spare);
  budget.shortfall = std::max<std::int64_t>(0, -spare);
  store(cluster, std::move(budget));
}

}  // namespace

std::shared_ptr<const Tally> tally_of(const ClusterState& cluster, const api::DisruptionBudget& budget) {
  return cluster.tally({{.selector = budget.selector, .namespaces = {budget.meta.namespace_name}}});
}

bool is_healthy(const PodRecord& pod) { return pod.node && !pod.object.status.unready && !pod.object.meta.terminating; }

std::int64_t spare_pods(const api::DisruptionBudget& budget, Health health) {
  std::int64_t needed = 0;
  if (budget.min_available) {
    needed = budget.min_available->rounded_up(health.expected);
  } else if (budget.max_unavailable) {
    needed = std::max<std::int64_t>(0, health.expected - budget.max_unavailable->rounded_up(health.expected));
  }
  return health.healthy - needed;
}

void derive_budget_status(ClusterState& cluster) {
  std::vector<std::pair<api::DisruptionBudget, std::shared_ptr<const Tally>>> budgets;
  for (const auto& [name, budget] : cluster.catalog().budgets()) {
    if (!budget.disruptions_allowed) {
      budgets.emplace_back(budget, tally_of(cluster, budget));
    }
  }
  std::unordered_map<const Tally*, Health> health;
  for (const PodId id : budgets.empty() ? std::vector<PodId>() : cluster.all_pods()) {
    const PodRecord& pod = cluster.pod(id);
    for (const Tally* tally : pod.shape->selected_by) {
      health[tally].expected += pod.object.meta.terminating ? 0 : 1;
      health[tally].healthy += is_healthy(pod) ? 1 : 0;
    }
  }
  for (auto& [budget, tally] : budgets) {
    budget.shortfall = 0;
    credit_budget(cluster, budget, spare_pods(budget, health[tally.get()]));
  }
}

std::vector<const api::DisruptionBudget*> budgets_of(const ClusterState& cluster, const api::Meta& pod) {
  std::vector<const api::DisruptionBudget*> covering;
  const Catalog::Budgets& budgets = cluster.catalog().budgets();
  for (auto entry = budgets.lower_bound({pod.namespace_name, ""});
       entry != budgets.end() && entry->first.first == pod.namespace_name; ++entry) {
    if (const api::DisruptionBudget& budget = entry->second; budget.selector && budget.selector->matches(*pod.labels)) {
      covering.push_back(&budget);
    }
  }
  return covering;
}

void charge_budgets(ClusterState& cluster, PodId evicted) {
  if (const PodRecord& pod = cluster.pod(evicted); is_healthy(pod)) {
    for (const api::DisruptionBudget* budget : budgets_of(cluster, pod.object.meta)) {
      credit_budget(cluster, *budget, -1);
    }
  }
}

}  // namespace berth
