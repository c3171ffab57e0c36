#include "workloads/budgets.h"

#include <algorithm>
#include <unordered_map>
#include <vector>

namespace berth {
namespace {

struct Health {
  std::int64_t expected = 0;
  std::int64_t healthy = 0;
};

bool is_healthy(const PodRecord& pod) { return pod.node && !pod.object.status.unready && !pod.object.meta.terminating; }

std::int64_t disruptions_allowed(const api::DisruptionBudget& budget, Health health) {
  std::int64_t needed = 0;
  if (budget.min_available) {
    needed = budget.min_available->rounded_up(health.expected);
  } else if (budget.max_unavailable) {
    needed = std::max<std::int64_t>(0, health.expected - budget.max_unavailable->rounded_up(health.expected));
  }
  return std::max<std::int64_t>(0, health.healthy - needed);
}

}  // namespace

void derive_budget_status(ClusterState& cluster) {
  std::vector<std::pair<api::DisruptionBudget, std::shared_ptr<const Tally>>> budgets;
  for (const auto& [name, budget] : cluster.catalog().budgets()) {
    if (!budget.disruptions_allowed) {
      budgets.emplace_back(budget, cluster.tally({{.selector = budget.selector, .namespaces = {name.first}}}));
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
    budget.disruptions_allowed = disruptions_allowed(budget, health[tally.get()]);
    store(cluster, std::move(budget));
  }
}

void charge_budgets(ClusterState& cluster, PodId evicted) {
  const PodRecord& pod = cluster.pod(evicted);
  if (!is_healthy(pod)) {
    return;
  }
  const Catalog::Budgets& budgets = cluster.catalog().budgets();
  const api::Meta& meta = pod.object.meta;
  for (auto entry = budgets.lower_bound({meta.namespace_name, ""});
       entry != budgets.end() && entry->first.first == meta.namespace_name; ++entry) {
    const api::DisruptionBudget& budget = entry->second;
    if (const std::int64_t allowed = budget.disruptions_allowed.value_or(0);
        allowed > 0 && budget.selector && budget.selector->matches(*meta.labels)) {
      api::DisruptionBudget charged = budget;
      charged.disruptions_allowed = allowed - 1;
      store(cluster, std::move(charged));
    }
  }
}

}  // namespace berth
