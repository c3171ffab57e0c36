#include "plugins/default_preemption/default_preemption.h"

#include <algorithm>

#include "engine/sieve.h"
#include "plugins/default_preemption/victims.h"

namespace berth::plugins {
namespace {

/// The search stops once it has found this many nodes where preemption works: the larger of the two.
struct Candidates {
  std::size_t percentage;
  std::size_t absolute;
};

/// A pod that has preempted already waits for its victims to go, rather than evicting more.
bool waits_for_victims(const Cycle& cycle, const NodeSet& curable) {
  const std::optional<NodeId> node = cycle.pod.nominated;
  return node && curable.contains(*node) &&
         std::ranges::any_of(lesser_residents(cycle, *node), [&](const Resident& resident) {
           const api::Pod& pod = cycle.cluster.pod(resident.pod).object;
           return pod.meta.terminating && pod.status.preempted;
         });
}

class DefaultPreemption final : public PostFilter {
 public:
  explicit DefaultPreemption(Candidates candidates) : candidates_(candidates) {}

  Remedy remedy(const Cycle& cycle, Sieve& sieve) override {
    if (!cycle.shape.spec->handling->may_preempt.value_or(true)) {
      return {.why_not = "not eligible due to preemptionPolicy=Never."};
    }
    const NodeSet curable = sieve.curable();
    if (waits_for_victims(cycle, curable)) {
      return {.why_not = "not eligible due to a terminating pod on the nominated node."};
    }
    if (cycle.opinion != nullptr && cycle.opinion->preemptions) {
      return least_harmful(cycle, *cycle.opinion->preemptions);
    }
    NodeSet without_victims(curable.capacity());
    kernels::select_at_least(cycle.cluster.lowest_priorities(), cycle.shape.priority,
                             cycle.cluster.resources().all_blocks(), without_victims);
    without_victims &= curable;

    refusals_.assign(sieve.checks().size(), 0);
    const std::size_t wanted =
        std::max({curable.count() * candidates_.percentage / 100, candidates_.absolute, std::size_t{1}});
    if (Remedy found = search(cycle, sieve, curable - without_victims, wanted);
        found.preemption || !found.candidates.empty()) {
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

 private:
  [[nodiscard]] Preemption found_on(NodeId node) const {
    Preemption preemption{.node = node};
    std::ranges::transform(finder_.victims(), std::back_inserter(preemption.victims), &Resident::pod);
    return preemption;
  }

  Remedy least_harmful(const Cycle& cycle, const std::vector<Preemption>& allowed) {
    Remedy remedy{.why_not = "no candidate node for preemption"};
    Harm least_harm;
    for (const Preemption& candidate : allowed) {
      if (finder_.adopt(cycle, candidate) && (!remedy.preemption || finder_.harm() < least_harm)) {
        least_harm = finder_.harm();
        remedy = {.preemption = found_on(candidate.node)};
      }
    }
    return remedy;
  }

  Remedy search(const Cycle& cycle, Sieve& sieve, const NodeSet& nodes, std::size_t wanted) {
    order_.clear();
    for (const NodeId node : nodes) {
      order_.push_back(node);
    }
    if (!order_.empty()) {
      std::ranges::rotate(order_, order_.begin() + static_cast<std::ptrdiff_t>(cycle.seed % order_.size()));
    }
    Remedy remedy;
    Harm least_harm;
    std::size_t harmless = 0;
    std::size_t breaking = 0;
    // Candidates that break a budget do not end the search while there is none that does not.
    for (std::size_t step = 0; step < order_.size() && (harmless == 0 || harmless + breaking < wanted); ++step) {
      const NodeId node = order_[step];
      constexpr std::size_t look_ahead = 6;
      __builtin_prefetch(cycle.cluster.residents(order_[std::min(step + look_ahead, order_.size() - 1)]).data());
      if (!finder_.find(cycle, sieve, node)) {
        sieve.count_refusal(refusals_);
        continue;
      }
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

  Candidates candidates_;
  VictimFinder finder_;
  std::vector<NodeId> order_;
  std::vector<std::size_t> refusals_;  ///< By check, on the nodes where evicting every lesser pod would not do.
};

}  // namespace

std::unique_ptr<Plugin> make_default_preemption(const api::Field& args) {
  args.allow({"apiVersion", "kind", "minCandidateNodesPercentage", "minCandidateNodesAbsolute"});
  const Candidates candidates{
      .percentage = static_cast<std::size_t>(args["minCandidateNodesPercentage"].int32(0, 100).value_or(10)),
      .absolute = static_cast<std::size_t>(args["minCandidateNodesAbsolute"].int32(0).value_or(100))};
  if (candidates.percentage == 0 && candidates.absolute == 0) {
    args["minCandidateNodesAbsolute"].fail("cannot be zero when minCandidateNodesPercentage is too");
  }
  return std::make_unique<DefaultPreemption>(candidates);
}

}  // namespace berth::plugins
