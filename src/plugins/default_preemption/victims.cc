#include "plugins/default_preemption/victims.h"

#include <algorithm>
#include <limits>
#include <map>

#include "engine/sieve.h"
#include "plugins/default_preemption/gangs.h"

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

bool VictimFinder::try_to_spare(Sieve& sieve, const Resident& resident) {
  sieve.adjust({.id = resident.pod, .pod = *resident.shape, .sign = 1});
  const bool fits = sieve.fits();
  if (!fits) {
    sieve.adjust({.id = resident.pod, .pod = *resident.shape, .sign = -1});
  }
  return fits;
}

void VictimFinder::spare(const Cycle& cycle, Sieve& sieve, const Residents& candidates) {
  victims_.clear();
  allowances_.clear();
  unprotected_.clear();
  broken_gangs_ = 0;
  if (cycle.has_gangs &&
      std::ranges::any_of(candidates, [&](const Resident* one) { return running_gang_of(cycle, *one) != nullptr; })) {
    spare_gangs_first(cycle, sieve, candidates);
    return;
  }
  for (const Resident* resident : candidates) {
    if (!breaks_budget(cycle.cluster, *resident)) {
      unprotected_.push_back(resident);
    } else if (!try_to_spare(sieve, *resident)) {
      victims_.push_back(resident);
    }
  }
  broken_budgets_ = victims_.size();
  for (const Resident* resident : unprotected_) {
    if (!try_to_spare(sieve, *resident)) {
      victims_.push_back(resident);
    }
  }
  if (broken_budgets_ > 0) {
    std::ranges::sort(victims_);  // They point into one array that is in order of importance.
  }
}

void VictimFinder::spare_gangs_first(const Cycle& cycle, Sieve& sieve, const Residents& candidates) {
  /// One pod, or the members of one gang.
  struct Unit {
    const PodGroups::Entry* gang = nullptr;
    Residents pods;
    bool is_protected = false;
  };
  std::vector<Unit> units;
  for (const Resident* resident : candidates) {
    const PodGroups::Entry* gang = running_gang_of(cycle, *resident);
    const auto known = gang != nullptr ? std::ranges::find(units, gang, &Unit::gang) : units.end();
    Unit& unit = known != units.end() ? *known : units.emplace_back(Unit{.gang = gang});
    unit.pods.push_back(resident);
    unit.is_protected = breaks_budget(cycle.cluster, *resident) || unit.is_protected;
  }
  std::ranges::stable_sort(units, std::greater{}, [](const Unit& unit) {
    return std::tuple(unit.is_protected, unit.pods.front()->priority, unit.gang != nullptr);
  });
  for (const Unit& unit : units) {
    Residents spared;
    for (const Resident* resident : unit.pods) {
      (try_to_spare(sieve, *resident) ? spared : victims_).push_back(resident);
    }
    if (unit.gang == nullptr || std::ssize(unit.pods) - std::ssize(spared) <= unit.gang->spare()) {
      continue;
    }
    for (const Resident* resident : spared) {  // They go with their gang, and their room may spare others.
      sieve.adjust({.id = resident->pod, .pod = *resident->shape, .sign = -1});
    }
  }
  complete(cycle);
}

void VictimFinder::complete(const Cycle& cycle) {
  std::map<const PodGroups::Entry*, std::int64_t> losses;
  for (const Resident* victim : victims_) {
    ++losses[running_gang_of(cycle, *victim)];
  }
  std::erase_if(losses, [](const auto& loss) { return loss.first == nullptr || loss.second <= loss.first->spare(); });
  broken_gangs_ = losses.size();
  std::erase_if(victims_, [&](const Resident* victim) { return losses.contains(running_gang_of(cycle, *victim)); });
  for (const auto& [gang, lost] : losses) {
    for (const PodId member : gang->placed) {
      victims_.push_back(&resident_of(cycle.cluster, member));
    }
  }
  std::ranges::sort(victims_, [](const Resident* a, const Resident* b) { return more_important(*a, *b); });
  allowances_.clear();
  broken_budgets_ = 0;
  for (const Resident* victim : victims_) {
    broken_budgets_ += breaks_budget(cycle.cluster, *victim) ? 1U : 0U;
  }
}

bool VictimFinder::adopt(const Cycle& cycle, const Preemption& preemption, const Residents& candidates) {
  victims_.clear();
  std::ranges::copy_if(candidates, std::back_inserter(victims_),
                       [&](const Resident* one) { return std::ranges::count(preemption.victims, one->pod) > 0; });
  if (victims_.empty() || victims_.size() != preemption.victims.size()) {
    return false;
  }
  complete(cycle);
  return true;
}

Harm VictimFinder::harm() const {
  Harm harm = harm_of(victims_, broken_budgets_);
  harm.broken_gangs = broken_gangs_;
  return harm;
}

}  // namespace berth::plugins
