#include "plugins/default_preemption/victims.h"

#include <algorithm>
#include <limits>
#include <map>

#include "framework/filter_results.h"
#include "plugins/default_preemption/gangs.h"

namespace berth::plugins {
namespace {

PreemptionCost harm_of(std::span<const PodInfo* const> victims, std::size_t broken_budgets) {
  PreemptionCost harm{.broken_budgets = broken_budgets,
                      .highest_priority = victims.front()->priority,
                      .victims = victims.size(),
                      .running_for = -victims.front()->started};
  for (const PodInfo* victim : victims) {
    harm.priority_sum += std::int64_t{victim->priority} - std::numeric_limits<std::int32_t>::min();
  }
  return harm;
}

}  // namespace

const VictimFinder::Budgets& VictimFinder::budgets_of(const Listers& listers, const PodShape& shape) {
  auto [budgets, hit] = budgets_.lookup(shape.serial, listers.budget_version());
  if (hit) {
    return budgets;
  }
  budgets.clear();
  auto entry = listers.budgets().lower_bound({shape.namespace_name, ""});
  for (; entry != listers.budgets().end() && entry->first.first == shape.namespace_name; ++entry) {
    // To kube-scheduler, unlike the Eviction API, an empty selector protects no pod, and a pod without labels has no
    // budget.
    const std::optional<api::Selector>& selector = entry->second.selector;
    if (selector && !selector->empty() && shape.labels && selector->matches(*shape.labels)) {
      budgets.push_back(&entry->second);
    }
  }
  return budgets;
}

bool VictimFinder::breaks_budget(const ClusterState& cluster, const PodInfo& pod_info) {
  if (cluster.listers().budgets().empty()) {
    return false;
  }
  bool breaks = false;
  for (const api::DisruptionBudget* budget : budgets_of(cluster.listers(), *pod_info.shape)) {
    if (!budget->disrupted_pods.empty() &&
        std::ranges::count(budget->disrupted_pods, cluster.pod(pod_info.pod).object.meta.name) > 0) {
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

bool VictimFinder::clear(FilterResults& results, NodeId node, const PodInfos& candidates) {
  results.focus(node);
  for (const PodInfo* pod_info : candidates) {
    results.adjust({.id = pod_info->pod, .pod = *pod_info->shape, .sign = -1});
  }
  return results.fits();
}

// No set of victims does less harm than the least important candidate alone.
bool VictimFinder::cannot_beat(const CycleState& cycle, const PodInfos& candidates, const PreemptionCost& other) {
  const Listers& listers = cycle.cluster.listers();
  const auto has_budget = [&](const PodInfo* one) { return !budgets_of(listers, *one->shape).empty(); };
  return !candidates.empty() && harm_of(std::span(candidates).last(1), 0) >= other &&
         (listers.budgets().empty() || std::ranges::none_of(candidates, has_budget));
}

bool VictimFinder::try_to_spare(FilterResults& results, const PodInfo& pod_info) {
  results.adjust({.id = pod_info.pod, .pod = *pod_info.shape, .sign = 1});
  const bool fits = results.fits();
  if (!fits) {
    results.adjust({.id = pod_info.pod, .pod = *pod_info.shape, .sign = -1});
  }
  return fits;
}

void VictimFinder::spare(const CycleState& cycle, FilterResults& results, const PodInfos& candidates) {
  victims_.clear();
  allowances_.clear();
  unprotected_.clear();
  broken_gangs_ = 0;
  if (cycle.groups != nullptr &&
      std::ranges::any_of(candidates, [&](const PodInfo* one) { return running_gang_of(cycle, *one) != nullptr; })) {
    spare_gangs_first(cycle, results, candidates);
    return;
  }
  for (const PodInfo* pod_info : candidates) {
    if (!breaks_budget(cycle.cluster, *pod_info)) {
      unprotected_.push_back(pod_info);
    } else if (!try_to_spare(results, *pod_info)) {
      victims_.push_back(pod_info);
    }
  }
  broken_budgets_ = victims_.size();
  for (const PodInfo* pod_info : unprotected_) {
    if (!try_to_spare(results, *pod_info)) {
      victims_.push_back(pod_info);
    }
  }
  if (broken_budgets_ > 0) {
    std::ranges::sort(victims_);  // They point into one array that is in order of importance.
  }
}

void VictimFinder::spare_gangs_first(const CycleState& cycle, FilterResults& results, const PodInfos& candidates) {
  /// One pod, or the members of one gang.
  struct Unit {
    const PodGroupStatus* gang = nullptr;
    PodInfos pods;
    bool is_protected = false;
  };
  std::vector<Unit> units;
  for (const PodInfo* pod_info : candidates) {
    const PodGroupStatus* gang = running_gang_of(cycle, *pod_info);
    const auto known = gang != nullptr ? std::ranges::find(units, gang, &Unit::gang) : units.end();
    Unit& unit = known != units.end() ? *known : units.emplace_back(Unit{.gang = gang});
    unit.pods.push_back(pod_info);
    unit.is_protected = breaks_budget(cycle.cluster, *pod_info) || unit.is_protected;
  }
  std::ranges::stable_sort(units, std::greater{}, [](const Unit& unit) {
    return std::tuple(unit.is_protected, unit.pods.front()->priority, unit.gang != nullptr);
  });
  for (const Unit& unit : units) {
    PodInfos spared;
    for (const PodInfo* pod_info : unit.pods) {
      (try_to_spare(results, *pod_info) ? spared : victims_).push_back(pod_info);
    }
    if (unit.gang == nullptr || std::ssize(unit.pods) - std::ssize(spared) <= unit.gang->spare()) {
      continue;
    }
    for (const PodInfo* pod_info : spared) {  // They go with their gang, and their room may spare others.
      results.adjust({.id = pod_info->pod, .pod = *pod_info->shape, .sign = -1});
    }
  }
  complete(cycle);
}

void VictimFinder::complete(const CycleState& cycle) {
  std::map<const PodGroupStatus*, std::int64_t> losses;
  for (const PodInfo* victim : victims_) {
    ++losses[running_gang_of(cycle, *victim)];
  }
  std::erase_if(losses, [](const auto& loss) { return loss.first == nullptr || loss.second <= loss.first->spare(); });
  broken_gangs_ = losses.size();
  std::erase_if(victims_, [&](const PodInfo* victim) { return losses.contains(running_gang_of(cycle, *victim)); });
  for (const auto& [gang, lost] : losses) {
    for (const PodId member : gang->placed) {
      victims_.push_back(&pod_info_of(cycle.cluster, member));
    }
  }
  std::ranges::sort(victims_, [](const PodInfo* a, const PodInfo* b) { return more_important(*a, *b); });
  allowances_.clear();
  broken_budgets_ = 0;
  for (const PodInfo* victim : victims_) {
    broken_budgets_ += breaks_budget(cycle.cluster, *victim) ? 1U : 0U;
  }
}

bool VictimFinder::adopt(const CycleState& cycle, const Preemption& preemption, const PodInfos& candidates) {
  victims_.clear();
  std::ranges::copy_if(candidates, std::back_inserter(victims_),
                       [&](const PodInfo* one) { return std::ranges::count(preemption.victims, one->pod) > 0; });
  if (victims_.empty() || victims_.size() != preemption.victims.size()) {
    return false;
  }
  complete(cycle);
  return true;
}

PreemptionCost VictimFinder::harm() const {
  PreemptionCost harm = harm_of(victims_, broken_budgets_);
  harm.broken_gangs = broken_gangs_;
  return harm;
}

}  // namespace berth::plugins
