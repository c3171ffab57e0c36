#include "state/node_matcher.h"

#include <algorithm>

namespace berth {

using api::Operator;

void NodeMatcher::narrow(const api::Requirement& requirement, NodeSet& selected) const {
  const Topology& topology = nodes_.topology(requirement.key);
  NodeSet named(nodes_.capacity());
  if (requirement.op == Operator::exists || requirement.op == Operator::does_not_exist) {
    named = topology.labelled();
  } else if (requirement.op == Operator::in || requirement.op == Operator::not_in) {
    for (const std::string& value : requirement.values) {
      if (const auto domain = topology.find(value)) {
        named |= topology.nodes_in(*domain);
      }
    }
  } else {
    for (std::size_t position = 0; position < topology.domain_count(); ++position) {
      if (const auto domain = static_cast<Domain>(position); requirement.accepts(&topology.value(domain))) {
        named |= topology.nodes_in(domain);
      }
    }
  }
  if (requirement.op == Operator::not_in || requirement.op == Operator::does_not_exist) {
    selected -= named;
  } else {
    selected &= named;
  }
}

NodeSet NodeMatcher::select(const api::Selector& selector) const {
  NodeSet selected = nodes_.present();
  for (const api::Requirement& requirement : selector.requirements()) {
    narrow(requirement, selected);
  }
  return selected;
}

NodeSet NodeMatcher::select(const api::NodeTerm& term) const {
  if (term.labels.empty() && term.name.empty()) {
    return NodeSet(nodes_.capacity());
  }
  NodeSet selected = select(term.labels);
  for (const api::Requirement& requirement : term.name.requirements()) {
    NodeSet named(nodes_.capacity());
    for (const std::string& name : requirement.values) {
      if (const auto node = nodes_.find(name)) {
        named.insert(*node);
      }
    }
    requirement.op == Operator::in ? selected &= named : selected -= named;
  }
  return selected;
}

NodeSet NodeMatcher::select(const std::vector<api::NodeTerm>& terms) const {
  NodeSet selected(nodes_.capacity());
  for (const api::NodeTerm& term : terms) {
    selected |= select(term);
  }
  return selected;
}

const NodeMatcher::RuleMatch& NodeMatcher::match(const Shared<api::NodeRules>& rules) {
  auto [found, hit] = rules_.lookup(rules, nodes_.version());
  if (hit) {
    return found;
  }
  found.allowed = select(api::Selector(rules->selector));
  if (!rules->required.empty()) {
    found.allowed &= select(rules->required);
  }
  found.preferences.clear();
  for (const api::PreferredNodeTerm& preferred : rules->preferred) {
    found.preferences.push_back({.weight = preferred.weight, .nodes = select(preferred.term)});
  }
  return found;
}

const NodeMatcher::TaintMatch& NodeMatcher::match(const Shared<api::Tolerations>& tolerations) {
  auto [found, hit] = tolerations_.lookup(tolerations, nodes_.version());
  if (hit) {
    return found;
  }
  found.allowed = nodes_.present();
  found.discouraged.clear();
  for (const auto& [taint, tainted] : nodes_.taints()) {
    if (api::tolerates(*tolerations, taint)) {
      continue;
    }
    for (const NodeId node : tainted) {
      if (taint.forbids_scheduling()) {
        found.allowed.erase(node);
        continue;
      }
      const auto level =
          std::ranges::find_if(found.discouraged, [&](const NodeSet& set) { return !set.contains(node); });
      (level != found.discouraged.end() ? *level : found.discouraged.emplace_back(nodes_.capacity())).insert(node);
    }
  }
  return found;
}

void NodeMatcher::keep_included(const api::SpreadConstraint& constraint, const api::PodSpec& pod, NodeSet& nodes) {
  if (constraint.honor_node_affinity && pod.node_rules) {
    nodes &= match(pod.node_rules).allowed;
  }
  if (constraint.honor_taints) {
    nodes &= match(pod.tolerations).allowed;
  }
}

}  // namespace berth
