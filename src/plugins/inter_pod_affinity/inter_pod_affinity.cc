#include "framework/class_scores.h"
#include "plugins/inter_pod_affinity/affinity_filter.h"
#include "plugins/registry.h"

namespace berth::plugins {
namespace {

struct Arguments {
  std::int32_t hard_affinity_weight;  ///< The pull of a running pod that requires this one beside it.
  bool only_with_own_preferences;     ///< ignorePreferredTermsOfExistingPods.
};

class InterPodAffinity final : public AffinityFilter, public ScorePlugin {
 public:
  explicit InterPodAffinity(Arguments arguments) : arguments_(arguments) {}

  Scores score(const CycleState& cycle, const NodeSet& feasible) override {
    const OwnTerms& own = terms_of(cycle);
    if (own.preferred.empty() && arguments_.only_with_own_preferences) {
      return {};
    }
    has_pull_ = false;
    for (const auto& [term, selector_counts] : own.preferred) {
      add_pull(cycle, feasible, selector_counts->pods, term->topology_key, term->repels ? -term->weight : term->weight);
    }
    for (const SelectorCounts* selector_counts : cycle.shape.selected_by) {
      for (const HeldTerm& term : selector_counts->held) {
        const std::int32_t attraction = term.weight == 0 ? arguments_.hard_affinity_weight : term.weight;
        add_pull(cycle, feasible, term.holders, term.topology_key, term.repels ? -term.weight : attraction);
      }
    }
    if (!has_pull_) {
      return {};
    }
    const auto [least, most] = pull_.range();
    if (least == most) {
      return {.uniform = 0};
    }
    return pull_.rescale({.offset = -least, .divisor = most - least, .factor = top_score}, feasible);
  }

 private:
  void add_pull(const CycleState& cycle, const NodeSet& feasible, const NodeCounts& pods, std::string_view topology_key,
                std::int32_t weight) {
    if (weight == 0 || pods.empty()) {
      return;
    }
    const NodeTable& nodes = cycle.cluster.nodes();
    if (counts_.follow({.nodes = &nodes, .topology = &nodes.topology(topology_key)}, &pods).levels().empty()) {
      return;
    }
    if (!std::exchange(has_pull_, true)) {
      pull_.start(feasible);
    }
    pull_.add(*counts_, {.per_pod = static_cast<double>(weight)});
  }

  Arguments arguments_;
  DomainCounter counts_;
  ClassScores pull_;
  bool has_pull_ = false;  ///< Some term has applied.
};

std::unique_ptr<Plugin> make_inter_pod_affinity(const api::Field& args, const Handle& /*handle*/) {
  args.allow({"apiVersion", "kind", "hardPodAffinityWeight", "ignorePreferredTermsOfExistingPods"});
  return std::make_unique<InterPodAffinity>(
      Arguments{.hard_affinity_weight = args["hardPodAffinityWeight"].int32(0, 100).value_or(1),
                .only_with_own_preferences = args["ignorePreferredTermsOfExistingPods"].boolean()});
}

}  // namespace

/// Pod affinity and anti-affinity: the pod's own terms, and those of running pods that point at it.
Registration inter_pod_affinity_plugin() {
  using enum Point;
  return {.name = "InterPodAffinity",
          .points = {pre_filter, filter, pre_score, score},
          .make = make_inter_pod_affinity,
          .default_weight = 2,
          .code = ReasonCode::pod_affinity};
}

}  // namespace berth::plugins
