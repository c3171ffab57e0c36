#include "sim/controllers/budgets.h"

#include "state/pod_index.h"

#include <algorithm>
#include <vector>

namespace berth {

void store_status(ClusterState& cluster, const api::DisruptionBudget& budget, std::int64_t spare) {
  api::DisruptionBudget updated = budget;
  updated.disruptions_allowed = std::max<std::int64_t>(0, spare);
  updated.shortfall = std::max<std::int64_t>(0, -spare);
  if (updated.disruptions_allowed != budget.disruptions_allowed || updated.shortfall != budget.shortfall) {
    store(cluster, std::move(updated));
  }
}

bool needs_scale(const api::DisruptionBudget& budget) { return !budget.min_available || budget.min_available->percent; }

bool lacks_scale(api::WorkloadKind kind) {
  using enum api::WorkloadKind;
  return kind == job || kind == cron_job || kind == daemon_set;
}

BudgetCounts count_pods(const SimulatedCluster& cluster, const api::DisruptionBudget& budget) {
  const ClusterState& state = cluster.state();
  const auto selected =
      state.selector_counts({{.selector = budget.selector, .namespaces = {budget.meta.namespace_name}}});
  BudgetCounts counts;
  std::map<WorkloadName, std::int64_t> pods_by_workload;
  for (const PodShape* shape : state.pod_index().shapes_in(*selected)) {
    counts.healthy += shape->health.healthy;
    if (!needs_scale(budget)) {
      counts.expected += shape->health.expected;
    } else if (shape->owner) {  // A bare pod is then never missed.
      pods_by_workload[workload_of(
          {.namespace_name = shape->namespace_name, .labels = shape->labels, .owner = shape->owner})] +=
          shape->health.expected;
    }
  }
  for (const auto& [workload, pods] : pods_by_workload) {
    if (lacks_scale(workload.owner.kind) || workload.owner.is_node()) {
      counts.unscalable = workload.resource();
    }
    counts.expected += cluster.replicas_of(workload).value_or(pods);
  }
  return counts;
}

std::int64_t spare_pods(const api::DisruptionBudget& budget, const BudgetCounts& counts) {
  std::int64_t needed = 0;
  if (budget.min_available) {
    needed = budget.min_available->rounded_up(counts.expected);
  } else if (budget.max_unavailable) {
    needed = std::max<std::int64_t>(0, counts.expected - budget.max_unavailable->rounded_up(counts.expected));
  }
  // The controller allows nothing where it cannot count, or has nothing to count.
  const bool is_counted =
      counts.unscalable.empty() && counts.expected > 0 && (budget.min_available || budget.max_unavailable);
  return is_counted ? counts.healthy - needed : std::min<std::int64_t>(0, counts.healthy - needed);
}

void update_budget_status(SimulatedCluster& cluster, WhichBudgets which) {
  for (const auto& [name, budget] : Listers::Budgets(cluster.state().listers().budgets())) {
    if (which == WhichBudgets::all || !budget.disruptions_allowed) {
      store_status(cluster.state(), budget, spare_pods(budget, count_pods(cluster, budget)));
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
      store_status(cluster, *budget, spare_by_status(*budget) - 1);
    }
  }
}

}  // namespace berth
