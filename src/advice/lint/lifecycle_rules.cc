// The rules about disruption budgets, autoscalers and Jobs.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "advice/capacity/capacity.h"
#include "advice/lint/rules.h"
#include "api/resources.h"
#include "base/text.h"
#include "sim/controllers/budgets.h"

namespace berth::lint {
namespace {

/// Calls `visit` with each template that the budget covers.
template <typename Visit>
void for_each_covered(const RuleContext& review, const api::DisruptionBudget& budget, Visit visit) {
  const std::map<WorkloadName, Template>& all = review.inventory.templates;
  for (auto entry = all.lower_bound({budget.meta.namespace_name, {}});
       budget.selector && entry != all.end() && entry->first.namespace_name == budget.meta.namespace_name; ++entry) {
    if (budget.selector->matches(*entry->second.workload.pod.labels)) {
      visit(entry->second);
    }
  }
}

auto autoscalers(const RuleContext& review, bool are_vertical) {
  return std::views::values(review.inventory.autoscalers) |
         std::views::filter([are_vertical](const auto& scaler) { return scaler.object.is_vertical == are_vertical; });
}

/// Calls `visit` with each budget and the pods that it covers, all healthy. A workload that has an autoscaler counts
/// with the fewest that it may have.
template <typename Visit>
void for_each_allowance(RuleContext& review, Visit visit) {
  std::map<WorkloadName, std::int64_t> least;
  for (const auto& [source, scaler] : autoscalers(review, false)) {
    least[target_of(scaler)] = std::max(1, scaler.min_replicas);
  }
  for (const auto& [key, budget] : review.inventory.budgets) {
    BudgetCounts counts;
    bool has_daemons = false;
    for_each_covered(review, budget.object, [&](const Template& found) {
      const WorkloadName name = name_of(found.workload);
      const std::int64_t* scaled = find_in(least, name);
      counts.healthy = counts.expected += scaled != nullptr ? *scaled : found.workload.replicas;
      has_daemons = has_daemons || found.workload.kind == api::WorkloadKind::daemon_set;
      if (needs_scale(budget.object) && lacks_scale(found.workload.kind) && !found.workload.finished) {
        counts.unscalable = name.resource();
      }
    });
    if (counts.expected > 0 && (!has_daemons || !counts.unscalable.empty())) {
      visit(budget.source, counts, std::max<std::int64_t>(0, spare_pods(budget.object, counts)));
    }
  }
}

}  // namespace

void no_budget(RuleContext& review) {
  std::set<const Template*> covered;
  for (const auto& [key, budget] : review.inventory.budgets) {
    for_each_covered(review, budget.object, [&](const Template& found) { covered.insert(&found); });
  }
  for (const Template& found : review.templates()) {
    if (found.is_replicated() && found.workload.replicas > 1 && !covered.contains(&found)) {
      review.report(found, "replicas",
                    fmt::format("has {} replicas and no PodDisruptionBudget, so drains may evict them all at once",
                                found.workload.replicas));
    }
  }
}

void budget_leaves_too_few(RuleContext& review) {
  const double least = review.thresholds.least_available;
  for_each_allowance(review, [&](const Source& budget, const BudgetCounts& counts, std::int64_t spare) {
    const std::int64_t pods = counts.expected;
    if (static_cast<double>(pods) > least && static_cast<double>(pods - spare) < least) {
      review.report(budget,
                    fmt::format("lets its {} pods be evicted down to {}; keep at least {}", pods, pods - spare, least));
    }
  });
}

void budget_allows_none(RuleContext& review) {
  for_each_allowance(review, [&](const Source& budget, const BudgetCounts& counts, std::int64_t spare) {
    if (!counts.unscalable.empty()) {
      review.report(budget,
                    fmt::format("selects the pods of {}, which has no replicas to count, and so allows no disruption; "
                                "narrow its selector, or give minAvailable as a number",
                                counts.unscalable));
    } else if (spare == 0) {
      review.report(budget,
                    fmt::format("allows no disruption of its {}, and so blocks the drain of any node that runs one",
                                counted(static_cast<std::size_t>(counts.expected), "pod")));
    }
  });
}

void budgets_overlap(RuleContext& review) {
  std::map<const Template*, const api::DisruptionBudget*> first_on;
  std::vector<const Sourced<api::DisruptionBudget>*> budgets;
  budgets.reserve(review.inventory.budgets.size());
  for (const auto& [key, budget] : review.inventory.budgets) {
    budgets.push_back(&budget);
  }
  std::ranges::stable_sort(budgets, {}, [](const auto* budget) { return budget->source.is_applied; });
  for (const auto* budget : budgets) {
    for_each_covered(review, budget->object, [&](const Template& found) {
      if (const auto [first, is_new] = first_on.try_emplace(&found, &budget->object); !is_new) {
        review.report(budget->source, fmt::format("covers {}, and so does {}; no pod with two budgets can be evicted",
                                                  found.source.name, first->second->meta.name));
      }
    });
  }
}

void hpa_on_cpu_alone(RuleContext& review) {
  for (const auto& [source, scaler] : autoscalers(review, false)) {
    if (!scaler.has_other_metrics && scaler.resources == std::set{std::string(api::cpu)}) {
      review.report(source, "scales on CPU alone, and misses load that shows as memory, latency or a queue");
    }
  }
}

void hpa_cannot_fit(RuleContext& review) {
  const ClusterState& cluster = review.cluster();
  std::map<WorkloadName, std::vector<PodId>> pods_by_workload;
  for (const PodId pod : review.inventory.autoscalers.empty() ? std::vector<PodId>() : cluster.all_pods()) {
    if (const api::Meta& meta = cluster.pod(pod).object.meta; !meta.terminating) {
      pods_by_workload[workload_of(meta)].push_back(pod);
    }
  }
  for (const auto& [source, scaler] : autoscalers(review, false)) {
    const WorkloadName target = target_of(scaler);
    const std::vector<PodId>& pods = pods_by_workload[target];
    const auto running = static_cast<std::size_t>(
        std::ranges::count_if(pods, [&](PodId pod) { return cluster.pod(pod).node.has_value(); }));
    const std::size_t more = std::max(running, static_cast<std::size_t>(scaler.max_replicas)) - running;
    const Subject subject = pods.empty() ? Subject(target) : youngest_of(cluster, pods);
    const auto room =
        find_capacity(*review.material.cluster, review.material.scheduler, subject, std::min(more, most_copies));
    if (room && !room->is_cut_short) {
      review.report(
          source, fmt::format("allows {} up to {} replicas, but only {} fit; the nearest nodes refuse more ({})",
                              target.resource(), scaler.max_replicas, running + room->fits, predicate_of(room->limit)));
    }
  }
}

void hpa_and_vpa(RuleContext& review) {
  std::multimap<WorkloadName, const api::Autoscaler*> horizontal;
  for (const auto& [source, scaler] : autoscalers(review, false)) {
    horizontal.emplace(target_of(scaler), &scaler);
  }
  for (const auto& [source, vertical] : autoscalers(review, true)) {
    const auto [first, last] = horizontal.equal_range(target_of(vertical));
    for (const auto& [target, rival] : std::ranges::subrange(first, last)) {
      std::vector<std::string> shared;
      std::ranges::set_intersection(vertical.resources, rival->resources, std::back_inserter(shared));
      if (!shared.empty()) {
        review.report(source,
                      fmt::format("sets the {} of {}, which the HPA {} scales on, so the two work against each other",
                                  fmt::join(shared, " and "), target.resource(), rival->meta.name));
      }
    }
  }
}

void job_without_failure_policy(RuleContext& review) {
  for (const Template& found : review.templates()) {
    const api::Workload& workload = found.workload;
    const bool is_job = workload.kind == api::WorkloadKind::job || workload.kind == api::WorkloadKind::cron_job;
    if (is_job && !found.is_stand_in && !workload.finished && !workload.has_failure_policy) {
      review.report(
          found.source,
          "has no podFailurePolicy, so a fatal error is retried like a passing one, and an eviction uses up a retry");
    }
  }
}

}  // namespace berth::lint
