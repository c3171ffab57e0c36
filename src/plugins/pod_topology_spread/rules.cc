#include "plugins/pod_topology_spread/rules.h"

#include "state/topology_spread.h"

namespace berth::plugins {
namespace {

void add_rule(const CycleState& cycle, api::SpreadConstraint constraint, SpreadRules& rules) {
  std::vector<SpreadRule>& list = constraint.hard ? rules.hard : rules.soft;
  SpreadRule& rule = list.emplace_back(SpreadRule{.constraint = std::move(constraint)});
  const std::optional<api::Selector>& selector = rule.constraint.selector;
  rule.selects_self = selector && selector->matches(*cycle.shape.labels);
  rule.selector_counts = spread_pods(cycle.cluster, cycle.shape, selector);
}

}  // namespace

const SpreadRules& SpreadRuleCache::rules_of(const CycleState& cycle) {
  const PodShape& shape = cycle.shape;
  const Listers& listers = cycle.cluster.listers();
  auto [rules, hit] = cache_.lookup(shape.serial, shape.spec->spread ? 0 : listers.sibling_version());
  if (hit) {
    return rules;
  }
  rules = {};
  for (api::SpreadConstraint constraint : *shape.spec->spread) {
    constraint.selector = constraint.selector_for(*shape.labels);
    add_rule(cycle, std::move(constraint), rules);
  }
  if (shape.spec->spread || defaults_.empty()) {
    return rules;
  }
  if (const api::Selector siblings = listers.siblings(shape.namespace_name, *shape.labels, *shape.owner);
      !siblings.empty()) {
    rules.are_built_in = are_built_in_;
    for (api::SpreadConstraint constraint : defaults_) {
      constraint.selector = siblings;
      add_rule(cycle, std::move(constraint), rules);
    }
  }
  return rules;
}

void keep_labelled(const CycleState& cycle, const std::vector<SpreadRule>& rules, NodeSet& nodes) {
  for (const SpreadRule& rule : rules) {
    nodes &= cycle.cluster.nodes().topology(rule.constraint.topology_key).labelled();
  }
}

}  // namespace berth::plugins
