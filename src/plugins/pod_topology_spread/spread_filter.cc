#include "plugins/pod_topology_spread/spread_filter.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "framework/filter_results.h"

namespace berth::plugins {
namespace {

constexpr std::size_t tests_per_rule = 2;
constexpr bool is_label_test(std::size_t tag) { return tag % tests_per_rule == 0; }

}  // namespace

bool SpreadFilter::Skew::allows(std::int64_t count, std::int64_t lowest_count) const {
  return count + (rule->selects_self ? 1 : 0) - (too_few_domains ? 0 : lowest_count) <= rule->constraint.max_skew;
}

void SpreadFilter::filter(const CycleState& cycle, FilterResults& results) {
  const std::vector<SpreadRule>& rules = rule_cache_.rules_of(cycle).hard;
  active_ = rules.size();
  skews_.resize(std::max(skews_.size(), active_));
  for (std::size_t position = 0; position < active_; ++position) {
    Skew& skew = skews_[position];
    skew.rule = &rules[position];
    const Topology& topology = cycle.cluster.nodes().topology(skew.rule->constraint.topology_key);
    skew.counted = topology.labelled();
    keep_labelled(cycle, rules, skew.counted);
    cycle.cluster.matcher().keep_included(skew.rule->constraint, *cycle.shape.spec, skew.counted);
    skew.count(cycle.cluster.nodes(), skew.rule->constraint, skew.rule->selector_counts.get(), skew.counted,
               SpreadSkew::Use::in_cycle);

    results.add({.tag = position * tests_per_rule}) &= topology.labelled();
    NodeSet& passing = results.add({.tag = (position * tests_per_rule) + 1, .reads_pods = true, .resolvable = true});
    // maxSkew is at least 1, so a domain with no pods always passes.
    for (const DomainLevels::Level& level : skew.counts->levels()) {
      if (!skew.allows(level.pods, skew.lowest)) {
        passing -= level.nodes;
      }
    }
  }
}

std::string SpreadFilter::reason(const CycleState& /*cycle*/, std::size_t tag) const {
  return is_label_test(tag) ? "node(s) didn't match pod topology spread constraints (missing required label)"
                            : "node(s) didn't match pod topology spread constraints";
}

std::string SpreadFilter::detail(const CycleState& /*cycle*/, std::size_t tag, NodeId node) const {
  const Skew& skew = skews_[tag / tests_per_rule];
  const api::SpreadConstraint& constraint = skew.rule->constraint;
  const auto domain = skew.counts->topology().domain_of(node);
  if (!domain) {
    return fmt::format("has no label {}", constraint.topology_key);
  }
  const std::string baseline = skew.too_few_domains
                                   ? fmt::format("there are fewer than minDomains {}", constraint.min_domains)
                                   : fmt::format("the emptiest has {}", skew.lowest);
  return fmt::format(
      "{}={} has {} and {}; maxSkew is {}", constraint.topology_key, skew.counts->topology().value(*domain),
      counted(static_cast<std::size_t>(skew.counts->around(node)), "matching pod"), baseline, constraint.max_skew);
}

bool SpreadFilter::queueing_hint(const ClusterState& /*cluster*/, const PodShape& refused,
                                 const NodeChange& change) const {
  const auto counts_it = [&](const api::SpreadConstraint& constraint) {
    return constraint.hard && constraint.selector && constraint.selector->matches(*change.pod->labels);
  };
  // A pod with no constraints of its own was refused by the profile's defaults.
  const api::SpreadConstraints& own = *refused.spec->spread;
  return change.pod == nullptr ||
         (change.pod->namespace_name == refused.namespace_name && (own.empty() || std::ranges::any_of(own, counts_it)));
}

void SpreadFilter::depends_on(const CycleState& cycle, std::vector<CrossNodeRule>& cross_node_rules) {
  for (const SpreadRule& rule : rule_cache_.rules_of(cycle).hard) {
    if (rule.selector_counts) {
      cross_node_rules.push_back({.pods = rule.selector_counts});
    }
  }
}

void SpreadFilter::focus(const CycleState& /*cycle*/, NodeId node) {
  for (Skew& skew : std::span(skews_).first(active_)) {
    skew.is_labelled = skew.counts->topology().labelled().contains(node);
    skew.is_counted = skew.counted.contains(node);
    skew.here = skew.counts->around(node);
    skew.lowest_elsewhere = skew.is_counted && skew.here == skew.lowest ? skew.second_lowest : skew.lowest;
  }
}

void SpreadFilter::adjust(const CycleState& cycle, const PodAdjustment& change) {
  const auto& [id, other, sign, is_nominated_pod] = change;
  for (Skew& skew : std::span(skews_).first(active_)) {
    // Here kube-scheduler does count terminating pods, and those that an empty selector matches.
    const bool selected = skew.rule->selector_counts
                              ? other.is_selected_by(*skew.rule->selector_counts)
                              : skew.rule->constraint.selector && other.namespace_name == cycle.shape.namespace_name;
    skew.here += selected && skew.is_counted ? sign : 0;
  }
}

bool SpreadFilter::passes(std::size_t tag) const {
  const Skew& skew = skews_[tag / tests_per_rule];
  return !skew.is_labelled || skew.allows(skew.here, std::min(skew.here, skew.lowest_elsewhere));
}

}  // namespace berth::plugins
