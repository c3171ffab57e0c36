#include "plugins/default_preemption/preemptor.h"

#include <algorithm>
#include <ranges>

#include "framework/filter_results.h"
#include "plugins/default_preemption/gangs.h"

namespace berth::plugins {

constexpr std::size_t look_ahead = 6;

const PodInfos& Preemptor::candidates_on(const CycleState& cycle, const FilterResults& results, NodeId node) {
  candidates_.clear();
  add_candidates(cycle, node, candidates_);
  results.shield(candidates_);
  if (cycle.groups != nullptr) {
    shield_gangs(cycle, results);
  }
  return candidates_;
}

void Preemptor::shield_gangs(const CycleState& cycle, const FilterResults& results) {
  std::map<const PodGroupStatus*, std::int64_t> losses;
  for (const PodInfo*& candidate : std::views::reverse(candidates_)) {
    const PodGroupStatus* gang = running_gang_of(cycle, *candidate);
    if (gang == nullptr || ++losses[gang] <= gang->spare()) {
      continue;
    }
    const auto [known, is_new] = evictable_gangs_.try_emplace(gang);
    known->second = is_new ? may_evict_whole(cycle, results, *gang) : known->second;
    candidate = known->second ? candidate : nullptr;
  }
  std::erase(candidates_, nullptr);
}

bool Preemptor::may_evict_whole(const CycleState& cycle, const FilterResults& results,
                                const PodGroupStatus& gang) const {
  PodInfos members;
  PodInfos on_its_node;
  for (const PodId member : gang.placed) {
    on_its_node.clear();
    add_candidates(cycle, cycle.cluster.pod(member).node.value(), on_its_node);
    std::ranges::copy_if(on_its_node, std::back_inserter(members),
                         [&](const PodInfo* one) { return one->pod == member; });
  }
  std::ranges::sort(members, [](const PodInfo* a, const PodInfo* b) { return more_important(*a, *b); });
  results.shield(members);
  return members.size() == gang.placed.size();
}

// A pod that has preempted already waits for its victims to go, rather than evicting more.
bool Preemptor::waits_for_victims(const CycleState& cycle, const NodeSet& resolvable) {
  const std::optional<NodeId> node = cycle.pod.nominated;
  if (!node || !resolvable.contains(*node)) {
    return false;
  }
  candidates_.clear();
  add_candidates(cycle, *node, candidates_);
  // The victims may have been chosen by another post-filter, for their priority.
  return std::ranges::any_of(cycle.cluster.pod_infos(*node), [&](const PodInfo& pod_info) {
    const api::Pod& pod = cycle.cluster.pod(pod_info.pod).object;
    return pod.meta.terminating && pod.status.preempted &&
           (pod_info.priority < cycle.shape.priority || std::ranges::count(candidates_, &pod_info) > 0);
  });
}

PostFilterResult Preemptor::post_filter(const CycleState& cycle, FilterResults& results) {
  if (!cycle.shape.spec->handling->may_preempt.value_or(true)) {
    return {.why_not = "not eligible due to preemptionPolicy=Never."};
  }
  evictable_gangs_.clear();
  const NodeSet resolvable = results.resolvable();
  if (waits_for_victims(cycle, resolvable)) {
    return {.why_not = "not eligible due to a terminating pod on the nominated node.", .waits = true};
  }
  if (cycle.extender_result != nullptr && cycle.extender_result->preemptions) {
    return least_harmful(cycle, results, *cycle.extender_result->preemptions);
  }
  const NodeSet without_victims = without_candidates(cycle) & resolvable;

  refusals_.assign(results.checks().size(), 0);
  reasons_by_node_.clear();
  const std::size_t wanted = std::max({resolvable.count() * width_.percentage / 100, width_.absolute, std::size_t{1}});
  if (PostFilterResult found = search(cycle, results, resolvable - without_victims, wanted); found.is_final()) {
    return found;
  }
  const std::size_t nodes = cycle.cluster.nodes().size();
  ReasonCounts reasons{{"Preemption is not helpful for scheduling", nodes - resolvable.count()},
                       {"No preemption victims found for incoming pod", without_victims.count()}};
  reasons.merge(reasons_by_node_);
  for (std::size_t position = 0; position < refusals_.size(); ++position) {
    if (const Check& check = *results.checks()[position]; refusals_[position] > 0) {
      reasons[check.filter->plugin->reason(cycle, check.test.tag)] += refusals_[position];
    }
  }
  return {.why_not = unavailable_message(nodes, reasons), .drop_nomination = true};
}

void Preemptor::count_refusal(const CycleState& cycle, FilterResults& results, NodeId node) {
  results.count_refusal(refusals_);
  for (std::size_t position = 0; position < refusals_.size(); ++position) {
    if (const Check& check = *results.checks()[position];
        check.filter->node_reasons != nullptr && std::exchange(refusals_[position], 0) > 0) {
      ++reasons_by_node_[check.reason_on(cycle, node)];
    }
  }
}

Preemption Preemptor::found_on(NodeId node) const {
  Preemption preemption{.node = node};
  std::ranges::transform(finder_.victims(), std::back_inserter(preemption.victims), &PodInfo::pod);
  return preemption;
}

PostFilterResult Preemptor::least_harmful(const CycleState& cycle, const FilterResults& results,
                                          const std::vector<Preemption>& allowed) {
  PostFilterResult result{.why_not = "no candidate node for preemption"};
  PreemptionCost least_harm;
  for (const Preemption& candidate : allowed) {
    if (finder_.adopt(cycle, candidate, candidates_on(cycle, results, candidate.node)) &&
        (!result.preemption || finder_.harm() < least_harm)) {
      least_harm = finder_.harm();
      result = {.preemption = found_on(candidate.node)};
    }
  }
  return result;
}

PostFilterResult Preemptor::search(const CycleState& cycle, FilterResults& results, const NodeSet& nodes,
                                   std::size_t wanted) {
  const std::size_t count = nodes.count();
  if (count == 0) {
    return {};
  }
  NodeId node = nodes.nth(cycle.seed % count);
  NodeId ahead = nodes.nth(((cycle.seed % count) + look_ahead) % count);
  PostFilterResult result;
  PreemptionCost least_harm;
  std::size_t harmless = 0;
  std::size_t breaking = 0;
  // Candidates that break a budget or a gang do not end the search while there is none that does not.
  for (std::size_t step = 0; step < count && (harmless == 0 || harmless + breaking < wanted);
       ++step, node = nodes.after(node), ahead = nodes.after(ahead)) {
    __builtin_prefetch(cycle.cluster.pod_infos(ahead).data());
    const PodInfos& candidates = candidates_on(cycle, results, node);
    if (!VictimFinder::clear(results, node, candidates)) {
      count_refusal(cycle, results, node);
      continue;
    }
    if (result.preemption && finder_.cannot_beat(cycle, candidates, least_harm)) {
      ++harmless;
      continue;
    }
    finder_.spare(cycle, results, candidates);
    if (finder_.victims().empty()) {
      continue;
    }
    const PreemptionCost harm = finder_.harm();
    const std::size_t of_its_kind = ++(harm.broken_budgets + harm.broken_gangs == 0 ? harmless : breaking);
    if (of_its_kind > wanted) {
      continue;
    }
    if (cycle.extender_result != nullptr && cycle.extender_result->vets_preemption) {
      // Extenders speak of one node's pods. The rest of a gang is added again when their answer is adopted.
      std::erase_if(result.candidates.emplace_back(found_on(node)).victims,
                    [&](PodId victim) { return cycle.cluster.pod(victim).node != node; });
    } else if (!result.preemption || harm < least_harm) {
      least_harm = harm;
      result.preemption = found_on(node);
    }
  }
  return result;
}

}  // namespace berth::plugins
