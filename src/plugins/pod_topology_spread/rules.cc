#include "plugins/pod_topology_spread/rules.h"

namespace berth::plugins {
namespace {

void add_rule(const Cycle& cycle, api::SpreadConstraint constraint, SpreadRules& rules) {
  std::vector<SpreadRule>& list = constraint.hard ? rules.hard : rules.soft;
  SpreadRule& rule = list.emplace_back(SpreadRule{.constraint = std::move(constraint)});
  const std::optional<api::Selector>& selector = rule.constraint.selector;
  rule.selects_self = selector && selector->matches(*cycle.shape.labels);
  if (selector && !selector->empty()) {
    rule.tally = cycle.cluster.tally({{.selector = selector, .namespaces = {cycle.shape.namespace_name}}});
  }
}

}  // namespace

const SpreadRules& SpreadRuleBook::rules_of(const Cycle& cycle) {
  const PodShape& shape = cycle.shape;
  const Catalog& catalog = cycle.cluster.catalog();
  auto [rules, hit] = cache_.lookup(shape.serial, shape.spec->spread ? 0 : catalog.sibling_version());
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
  if (const api::Selector siblings = catalog.siblings(shape.namespace_name, *shape.labels, *shape.owner);
      !siblings.empty()) {
    rules.are_built_in = are_built_in_;
    for (api::SpreadConstraint constraint : defaults_) {
      constraint.selector = siblings;
      add_rule(cycle, std::move(constraint), rules);
    }
  }
  return rules;
}

void keep_labelled(const Cycle& cycle, const std::vector<SpreadRule>& rules, NodeSet& nodes) {
  for (const SpreadRule& rule : rules) {
    nodes &= cycle.cluster.nodes().topology(rule.constraint.topology_key).labelled();
  }
}

}  // namespace berth::plugins
