#include "support/reference_preemption.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>

namespace berth::test::reference {
namespace {

/// The lowest is the most important: by priority, and then the longest running.
std::pair<std::int64_t, api::Time> importance(const api::Pod* pod) {
  return {-std::int64_t{pod->priority()}, pod->status.started};
}

/// Those that would take a budget below zero, if all the pods went in this order.
std::set<const api::Pod*> over_budget(const Model& model, const Pods& pods) {
  std::set<const api::Pod*> over;
  for (const auto& [key, budget] : model.budgets) {
    std::int64_t allowed = *budget.disruptions_allowed;
    for (const api::Pod* pod : pods) {
      if (pod->meta.namespace_name == budget.meta.namespace_name && budget.selector->matches(*pod->meta.labels) &&
          --allowed < 0) {
        over.insert(pod);
      }
    }
  }
  return over;
}

/// Removes every pod of lower priority, and then puts back each that the pod still fits with: first those that a
/// budget protects, and the more important before the less.
std::optional<Candidate> select_victims(const Filters& filters, const NodeInfo& info) {
  Pods lesser = info.pods;
  std::erase_if(lesser, [&](const api::Pod* other) { return other->priority() >= filters.pod().priority(); });
  if (lesser.empty() || !filters.run(info, lesser).passes()) {
    return std::nullopt;
  }
  std::ranges::sort(lesser, {}, importance);
  const std::set<const api::Pod*> protected_pods = over_budget(filters.model(), lesser);
  std::ranges::stable_partition(lesser, [&](const api::Pod* pod) { return protected_pods.contains(pod); });
  Pods victims = lesser;
  for (const api::Pod* reprieved : lesser) {
    Pods others = victims;
    std::erase(others, reprieved);
    if (filters.run(info, others).passes()) {
      victims = std::move(others);
    }
  }

  Candidate candidate{.node = info.node->meta.name};
  std::int64_t violations = 0;
  std::int64_t sum = 0;
  for (const api::Pod* victim : victims) {
    candidate.victims.insert(victim->meta.key());
    violations += protected_pods.contains(victim) ? 1 : 0;
    sum += victim->priority() + (std::int64_t{1} << 31U);  // So that no further victim lowers the sum.
  }
  const api::Pod* foremost = std::ranges::min(victims, {}, importance);
  candidate.cost = {violations, foremost->priority(), sum, std::ssize(victims), -foremost->status.started};
  return candidate;
}

}  // namespace

bool is_eligible_to_preempt(const Filters& filters) {
  const api::Pod& pod = filters.pod();
  if (!pod.spec->handling->may_preempt.value_or(true)) {
    return false;
  }
  const auto nominated = filters.nodes().find(pod.status.nominated_node);
  if (nominated == filters.nodes().end() || filters.run(nominated->second).is_unresolvable) {
    return true;
  }
  return std::ranges::none_of(nominated->second.pods, [&](const api::Pod* other) {
    return other->priority() < pod.priority() && other->meta.terminating && other->status.preempted;
  });
}

DryRun dry_run_preemption(const Filters& filters, const std::vector<std::string>& node_order) {
  DryRun dry_run;
  std::size_t resolvable = 0;
  for (const std::string& name : node_order) {
    const NodeInfo& info = filters.nodes().at(name);
    if (filters.run(info).is_unresolvable) {
      continue;
    }
    ++resolvable;
    if (std::optional<Candidate> candidate = select_victims(filters, info)) {
      dry_run.candidates.push_back(std::move(*candidate));
    }
  }
  // The defaults of minCandidateNodesPercentage and minCandidateNodesAbsolute.
  dry_run.limit = std::max<std::size_t>(resolvable * 10 / 100, 100);
  return dry_run;
}

// The search goes on past the limit until a candidate violates no budget, but keeps no more that do.
std::set<std::string> possible_choices(const DryRun& dry_run) {
  const std::vector<Candidate>& all = dry_run.candidates;
  std::set<std::string> choices;
  for (std::size_t start = 0; start < all.size(); ++start) {
    const Candidate* best = &all[start];
    for (std::size_t seen = 1; seen < all.size() && (seen < dry_run.limit || best->violates_budget()); ++seen) {
      const Candidate& next = all[(start + seen) % all.size()];
      if ((seen < dry_run.limit || !next.violates_budget()) && next.cost < best->cost) {
        best = &next;
      }
    }
    choices.insert(best->node);
  }
  return choices;
}

}  // namespace berth::test::reference
