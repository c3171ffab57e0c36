#include "plugins/default_preemption/victims.h"

#include <algorithm>
#include <limits>

#include "engine/sieve.h"

namespace berth::plugins {
namespace {

Harm harm_of(std::span<const Resident* const> victims, std::size_t broken_budgets) {
  Harm harm{.broken_budgets = broken_budgets,
            .highest_priority = victims.front()->priority,
            .victims = victims.size(),
            .running_for = -victims.front()->started};
  for (const Resident* victim : victims) {
    harm.priority_sum += std::int64_t{victim->priority} - std::numeric_limits<std::int32_t>::min();
  }
  return harm;
}

}  // namespace

const VictimFinder::Budgets& VictimFinder::budgets_of(const Catalog& catalog, const PodShape& shape) {
  auto [budgets, hit] = budgets_.lookup(shape.serial, catalog.budget_version());
  if (hit) {
    return budgets;
  }
  budgets.clear();
  auto entry = catalog.budgets().lower_bound({shape.namespace_name, ""});
  for (; entry != catalog.budgets().end() && entry->first.first == shape.namespace_name; ++entry) {
    // To kube-scheduler, unlike the Eviction API, an empty selector protects no pod, and a pod without labels has no
    // budget.
    const std::optional<api::Selector>& selector = entry->second.selector;
    if (selector && !selector->empty() && shape.labels && selector->matches(*shape.labels)) {
      budgets.push_back(&entry->second);
    }
  }
  return budgets;
}

bool VictimFinder::breaks_budget(const ClusterState& cluster, const Resident& resident) {
  if (cluster.catalog().budgets().empty()) {
    return false;
  }
  bool breaks = false;
  for (const api::DisruptionBudget* budget : budgets_of(cluster.catalog(), *resident.shape)) {
    if (!budget->disrupted_pods.empty() &&
        std::ranges::count(budget->disrupted_pods, cluster.pod(resident.pod).object.meta.name) > 0) {
      continue;  // The budget has paid for this one already.
    }
    auto allowance = std::ranges::find_if(allowances_, [&](const auto& entry) { return entry.first == budget; });
    if (allowance == allowances_.end()) {
      allowance = allowances_.emplace(allowance, budget, budget->disruptions_allowed.value_or(0));
    }
    breaks = --allowance->second < 0 || breaks;
  }
  return breaks;
}

bool VictimFinder::clear(Sieve& sieve, NodeId node, const Residents& candidates) {
  sieve.focus(node);
  for (const Resident* resident : candidates) {
    sieve.adjust({.id = resident->pod, .pod = *resident->shape, .sign = -1});
  }
  return sieve.fits();
}

// No set of victims does less harm than the least important candidate alone.
bool VictimFinder::cannot_beat(const Cycle& cycle, const Residents& candidates, const Harm& other) {
  const Catalog& catalog = cycle.cluster.catalog();
  const auto has_budget = [&](const Resident* one) { return !budgets_of(catalog, *one->shape).empty(); };
  return !candidates.empty() && harm_of(std::span(candidates).last(1), 0) >= other &&
         (catalog.budgets().empty() || std::ranges::none_of(candidates, has_budget));
}

void VictimFinder::spare(const Cycle& cycle, Sieve& sieve, const Residents& candidates) {
  const auto try_to_spare = [&](const Resident& resident) {
    sieve.adjust({.id = resident.pod, .pod = *resident.shape, .sign = 1});
    if (!sieve.fits()) {
      sieve.adjust({.id = resident.pod, .pod = *resident.shape, .sign = -1});
      victims_.push_back(&resident);
    }
  };
  victims_.clear();
  allowances_.clear();
  unprotected_.clear();
  for (const Resident* resident : candidates) {
    if (breaks_budget(cycle.cluster, *resident)) {
      try_to_spare(*resident);
    } else {
      unprotected_.push_back(resident);
    }
  }
  broken_budgets_ = victims_.size();
  for (const Resident* resident : unprotected_) {
    try_to_spare(*resident);
  }
  if (broken_budgets_ > 0) {
    std::ranges::sort(victims_);  // They point into one array that is in order of importance.
  }
}

bool VictimFinder::adopt(const Cycle& cycle, const Preemption& preemption, const Residents& candidates) {
  victims_.clear();
  allowances_.clear();
  broken_budgets_ = 0;
  for (const Resident* resident : candidates) {
    if (std::ranges::count(preemption.victims, resident->pod) > 0) {
      victims_.push_back(resident);
      broken_budgets_ += breaks_budget(cycle.cluster, *resident) ? 1U : 0U;
    }
  }
  return !victims_.empty() && victims_.size() == preemption.victims.size();
}

Harm VictimFinder::harm() const { return harm_of(victims_, broken_budgets_); }

}  // namespace berth::plugins
