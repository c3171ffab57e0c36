#include "plugins/default_preemption/preemptor.h"

#include <algorithm>

#include "engine/sieve.h"

namespace berth::plugins {

constexpr std::size_t look_ahead = 6;

const Residents& Preemptor::candidates_on(const Cycle& cycle, const Sieve& sieve, NodeId node) {
  candidates_.clear();
  add_candidates(cycle, node, candidates_);
  sieve.shield(candidates_);
  return candidates_;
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
  // Candidates that break a budget do not end the search while there is none that does not.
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
    const std::size_t of_its_kind = ++(harm.broken_budgets == 0 ? harmless : breaking);
    if (of_its_kind > wanted) {
      continue;
    }
    if (cycle.opinion != nullptr && cycle.opinion->vets_preemption) {
      remedy.candidates.push_back(found_on(node));
    } else if (!remedy.preemption || harm < least_harm) {
      least_harm = harm;
      remedy.preemption = found_on(node);
    }
  }
  return remedy;
}

}  // namespace berth::plugins
