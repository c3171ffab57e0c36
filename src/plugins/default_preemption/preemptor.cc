#include "plugins/default_preemption/preemptor.h"

#include <algorithm>
#include <ranges>

#include "engine/sieve.h"
#include "plugins/default_preemption/gangs.h"

namespace berth::plugins {

constexpr std::size_t look_ahead = 6;

const Residents& Preemptor::candidates_on(const Cycle& cycle, const Sieve& sieve, NodeId node) {
  candidates_.clear();
  add_candidates(cycle, node, candidates_);
  sieve.shield(candidates_);
  if (cycle.has_gangs) {
    shield_gangs(cycle, sieve);
  }
  return candidates_;
}

void Preemptor::shield_gangs(const Cycle& cycle, const Sieve& sieve) {
  std::map<const PodGroups::Entry*, std::int64_t> losses;
  for (const Resident*& candidate : std::views::reverse(candidates_)) {
    const PodGroups::Entry* gang = running_gang_of(cycle, *candidate);
    if (gang == nullptr || ++losses[gang] <= gang->spare()) {
      continue;
    }
    const auto [known, is_new] = evictable_gangs_.try_emplace(gang);
    known->second = is_new ? may_evict_whole(cycle, sieve, *gang) : known->second;
    candidate = known->second ? candidate : nullptr;
  }
  std::erase(candidates_, nullptr);
}

bool Preemptor::may_evict_whole(const Cycle& cycle, const Sieve& sieve, const PodGroups::Entry& gang) const {
  Residents members;
  Residents on_its_node;
  for (const PodId member : gang.placed) {
    on_its_node.clear();
    add_candidates(cycle, cycle.cluster.pod(member).node.value(), on_its_node);
    std::ranges::copy_if(on_its_node, std::back_inserter(members),
                         [&](const Resident* one) { return one->pod == member; });
  }
  std::ranges::sort(members, [](const Resident* a, const Resident* b) { return more_important(*a, *b); });
  sieve.shield(members);
  return members.size() == gang.placed.size();
}

// A pod that has preempted already waits for its victims to go, rather than evicting more.
bool Preemptor::waits_for_victims(const Cycle& cycle, const NodeSet& curable) {
  const std::optional<NodeId> node = cycle.pod.nominated;
  if (!node || !curable.contains(*node)) {
    return false;
  }
  candidates_.clear();
  add_candidates(cycle, *node, candidates_);
  // The victims may have been chosen by another post-filter, for their priority.
  return std::ranges::any_of(cycle.cluster.residents(*node), [&](const Resident& resident) {
    const api::Pod& pod = cycle.cluster.pod(resident.pod).object;
    return pod.meta.terminating && pod.status.preempted &&
           (resident.priority < cycle.shape.priority || std::ranges::count(candidates_, &resident) > 0);
  });
}

Remedy Preemptor::remedy(const Cycle& cycle, Sieve& sieve) {
  if (!cycle.shape.spec->handling->may_preempt.value_or(true)) {
    return {.why_not = "not eligible due to preemptionPolicy=Never."};
  }
  evictable_gangs_.clear();
  const NodeSet curable = sieve.curable();
  if (waits_for_victims(cycle, curable)) {
    return {.why_not = "not eligible due to a terminating pod on the nominated node.", .waits = true};
  }
  if (cycle.opinion != nullptr && cycle.opinion->preemptions) {
    return least_harmful(cycle, sieve, *cycle.opinion->preemptions);
  }
  const NodeSet without_victims = without_candidates(cycle) & curable;

  refusals_.assign(sieve.checks().size(), 0);
  const std::size_t wanted = std::max({curable.count() * width_.percentage / 100, width_.absolute, std::size_t{1}});
  if (Remedy found = search(cycle, sieve, curable - without_victims, wanted); found.is_final()) {
    return found;
  }
  const std::size_t nodes = cycle.cluster.nodes().size();
  ReasonCounts reasons{{"Preemption is not helpful for scheduling", nodes - curable.count()},
                       {"No preemption victims found for incoming pod", without_victims.count()}};
  for (std::size_t position = 0; position < refusals_.size(); ++position) {
    if (const Check& check = *sieve.checks()[position]; refusals_[position] > 0) {
      reasons[check.filter.plugin->reason(cycle, check.test.tag)] += refusals_[position];
    }
  }
  return {.why_not = unavailable_message(nodes, reasons), .drop_nomination = true};
}

Preemption Preemptor::found_on(NodeId node) const {
  Preemption preemption{.node = node};
  std::ranges::transform(finder_.victims(), std::back_inserter(preemption.victims), &Resident::pod);
  return preemption;
}

Remedy Preemptor::least_harmful(const Cycle& cycle, const Sieve& sieve, const std::vector<Preemption>& allowed) {
  Remedy remedy{.why_not = "no candidate node for preemption"};
  Harm least_harm;
  for (const Preemption& candidate : allowed) {
    if (finder_.adopt(cycle, candidate, candidates_on(cycle, sieve, candidate.node)) &&
        (!remedy.preemption || finder_.harm() < least_harm)) {
      least_harm = finder_.harm();
      remedy = {.preemption = found_on(candidate.node)};
    }
  }
  return remedy;
}

Remedy Preemptor::search(const Cycle& cycle, Sieve& sieve, const NodeSet& nodes, std::size_t wanted) {
  const std::size_t count = nodes.count();
  if (count == 0) {
    return {};
  }
  NodeId node = nodes.nth(cycle.seed % count);
  NodeId ahead = nodes.nth(((cycle.seed % count) + look_ahead) % count);
  Remedy remedy;
  Harm least_harm;
  std::size_t harmless = 0;
  std::size_t breaking = 0;
  // Candidates that break a budget or a gang do not end the search while there is none that does not.
  for (std::size_t step = 0; step < count && (harmless == 0 || harmless + breaking < wanted);
       ++step, node = nodes.after(node), ahead = nodes.after(ahead)) {
    __builtin_prefetch(cycle.cluster.residents(ahead).data());
    const Residents& candidates = candidates_on(cycle, sieve, node);
    if (!VictimFinder::clear(sieve, node, candidates)) {
      sieve.count_refusal(refusals_);
      continue;
    }
    if (remedy.preemption && finder_.cannot_beat(cycle, candidates, least_harm)) {
      ++harmless;
      continue;
    }
    finder_.spare(cycle, sieve, candidates);
    if (finder_.victims().empty()) {
      continue;
    }
    const Harm harm = finder_.harm();
    const std::size_t of_its_kind = ++(harm.broken_budgets + harm.broken_gangs == 0 ? harmless : breaking);
    if (of_its_kind > wanted) {
      continue;
    }
    if (cycle.opinion != nullptr && cycle.opinion->vets_preemption) {
      // Extenders speak of one node's pods. The rest of a gang is added again when their answer is adopted.
      std::erase_if(remedy.candidates.emplace_back(found_on(node)).victims,
                    [&](PodId victim) { return cycle.cluster.pod(victim).node != node; });
    } else if (!remedy.preemption || harm < least_harm) {
      least_harm = harm;
      remedy.preemption = found_on(node);
    }
  }
  return remedy;
}

}  // namespace berth::plugins
