#include "plugins/pod_topology_spread/spread_scorer.h"

#include <cmath>

namespace berth::plugins {
namespace {

/// A pod weighs more the more domains there are to choose from, and a large maxSkew waters the differences down.
class Crowding {
 public:
  Crowding(const SpreadRule& rule, std::size_t domains)
      : per_pod_(std::log(static_cast<double>(domains + 2))), base_(rule.constraint.max_skew - 1) {}

  [[nodiscard]] double of(std::int64_t pods) const { return (static_cast<double>(pods) * per_pod_) + base_; }

  void add_for_none(const NodeSet& nodes, std::span<double> crowding) const {
    if (base_ != 0) {
      kernels::add_where(nodes, base_, crowding);
    }
  }

 private:
  double per_pod_;
  double base_;
};

}  // namespace

// For the hostname label kube-scheduler counts by node, whatever the label's values.
void SpreadScorer::add_by_host(const CycleState& cycle, const SpreadRule& rule, std::span<double> crowding) {
  const Crowding weigh(rule, scored_.count());
  NodeSet& vacant = scratch_ = cycle.cluster.nodes().topology(api::hostname_label).labelled();
  if (rule.selector_counts) {
    for (const NodeCount& count : rule.selector_counts->pods) {
      if (vacant.contains(count.node)) {
        crowding[index(count.node)] += weigh.of(count.live);
        vacant.erase(count.node);
      }
    }
  }
  weigh.add_for_none(vacant, crowding);
}

void SpreadScorer::add_by_domain(const CycleState& cycle, const SpreadRules& rules, const SpreadRule& rule,
                                 std::span<double> crowding) {
  const Topology& topology = cycle.cluster.nodes().topology(rule.constraint.topology_key);
  // Nodes without the label, which only the built-in rules get this far, go with those whose value is empty.
  const std::optional<Domain> blank = topology.find("");
  const bool adds_blank =
      !scored_.is_subset_of(topology.labelled()) && !(blank && scored_.intersects(topology.nodes_in(*blank)));
  const Crowding weigh(rule, topology.domains_among(scored_) + (adds_blank ? 1 : 0));

  counts_.reset(topology);
  if (rule.selector_counts) {
    NodeSet& counted = scratch_ = cycle.cluster.nodes().present();
    if (!rules.are_built_in) {
      keep_labelled(cycle, rules.soft, counted);
    }
    cycle.cluster.matcher().keep_included(rule.constraint, *cycle.shape.spec, counted);
    counts_.add_live(rule.selector_counts->pods, counted, blank);
  }
  NodeSet& vacant = scratch_ = topology.labelled();
  for (const Domain domain : counts_.occupied()) {
    kernels::add_where(topology.nodes_in(domain), weigh.of(counts_.in(domain)), crowding);
    vacant -= topology.nodes_in(domain);
  }
  weigh.add_for_none(vacant, crowding);
}

Scores SpreadScorer::score(const CycleState& cycle, const NodeSet& feasible) {
  const SpreadRules& rules = rule_cache_.rules_of(cycle);
  if (rules.soft.empty()) {
    return {};
  }
  scored_ = feasible;
  if (!rules.are_built_in) {
    keep_labelled(cycle, rules.soft, scored_);
  }
  if (scored_.empty()) {
    return {.uniform = 0};
  }
  const std::span<double> crowding = normaliser_.start(feasible.capacity());
  for (const SpreadRule& rule : rules.soft) {
    if (rule.constraint.topology_key == api::hostname_label) {
      add_by_host(cycle, rule, crowding);
    } else {
      add_by_domain(cycle, rules, rule, crowding);
    }
  }
  const kernels::Range range = normaliser_.range(scored_);
  const double most = std::round(range.max);
  const std::span<std::uint8_t> scores = normaliser_.rescale(
      most == 0
          ? kernels::Scale{.slope = 0, .offset = top_score}
          : kernels::Scale{.slope = -top_score, .offset = top_score * (most + std::round(range.min)), .divisor = most});
  NodeSet& unlabelled = scratch_ = feasible;
  for (const NodeId node : unlabelled -= scored_) {
    scores[index(node)] = 0;
  }
  return {.by_node = scores};
}

}  // namespace berth::plugins
