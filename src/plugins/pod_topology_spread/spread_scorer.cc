#include "plugins/pod_topology_spread/spread_scorer.h"

#include <cmath>

namespace berth::plugins {
namespace {

/// A pod weighs more the more domains there are to choose from, and a large maxSkew waters the differences down.
ClassScores::Rate crowding_rate(const SpreadRule& rule, std::size_t domains) {
  return {.per_pod = std::log(static_cast<double>(domains + 2)),
          .base = static_cast<double>(rule.constraint.max_skew - 1)};
}

const NodeCounts* pods_of(const SpreadRule& rule) {
  return rule.selector_counts ? &rule.selector_counts->pods : nullptr;
}

}  // namespace

// For the hostname label kube-scheduler counts by node, whatever the label's values.
void SpreadScorer::add_by_host(const CycleState& cycle, const SpreadRule& rule) {
  const NodeTable& nodes = cycle.cluster.nodes();
  const Topology& hosts = nodes.topology(api::hostname_label);
  crowding_.add(by_host_.follow({.nodes = &nodes, .topology = &hosts, .live_on = &hosts.labelled(), .by_node = true},
                                pods_of(rule)),
                crowding_rate(rule, scored_.count()));
}

void SpreadScorer::add_by_domain(const CycleState& cycle, const SpreadRules& rules, const SpreadRule& rule) {
  const NodeTable& nodes = cycle.cluster.nodes();
  const Topology& topology = nodes.topology(rule.constraint.topology_key);
  // Nodes without the label, which only the built-in rules get this far, go with those whose value is empty.
  const std::optional<Domain> blank = topology.find("");
  const bool adds_blank =
      !scored_.is_subset_of(topology.labelled()) && !(blank && scored_.intersects(topology.nodes_in(*blank)));
  counted_ = nodes.present();
  if (!rules.are_built_in) {
    keep_labelled(cycle, rules.soft, counted_);
  }
  cycle.cluster.matcher().keep_included(rule.constraint, *cycle.shape.spec, counted_);
  crowding_.add(by_domain_.follow({.nodes = &nodes, .topology = &topology, .live_on = &counted_, .unlabelled = blank},
                                  pods_of(rule)),
                crowding_rate(rule, topology.domains_among(scored_) + (adds_blank ? 1 : 0)));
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
  crowding_.start(scored_);
  for (const SpreadRule& rule : rules.soft) {
    if (rule.constraint.topology_key == api::hostname_label) {
      add_by_host(cycle, rule);
    } else {
      add_by_domain(cycle, rules, rule);
    }
  }
  const kernels::Range range = crowding_.range();
  const double most = std::round(range.max);
  return crowding_.rescale(
      most == 0
          ? kernels::Scale{.slope = 0, .offset = top_score}
          : kernels::Scale{.slope = -top_score, .offset = top_score * (most + std::round(range.min)), .divisor = most},
      feasible);
}

}  // namespace berth::plugins
