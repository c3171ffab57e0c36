#include "support/reference_nodes.h"

#include <algorithm>

#include "api/resources.h"

namespace berth::test::reference {

Snapshot snapshot_of(const Model& model) {
  Snapshot snapshot;
  for (const auto& [name, node] : model.nodes) {
    snapshot[name].node = &node;
  }
  for (const auto& [key, pod] : model.pods) {
    const bool is_bound = !pod.node_name.empty();
    if (const auto entry = snapshot.find(is_bound ? pod.node_name : pod.status.nominated_node);
        entry != snapshot.end()) {
      (is_bound ? entry->second.pods : entry->second.nominated).push_back(&pod);
    }
  }
  return snapshot;
}

Pods NodeTrial::pods() const {
  Pods present = added;
  for (const api::Pod* pod : info.pods) {
    if (std::ranges::count(removed, pod) == 0) {
      present.push_back(pod);
    }
  }
  return present;
}

void DomainSums::add(const std::string& key, const api::Node& node, std::int64_t amount) {
  if (const std::string* value = node.meta.labels->find(key)) {
    sums_[{key, *value}] += amount;
    total_ += amount;
  }
}

std::int64_t DomainSums::at(const std::string& key, const api::Node& node) const {
  const std::string* value = node.meta.labels->find(key);
  const auto entry = value == nullptr || sums_.empty() ? sums_.end() : sums_.find({key, *value});
  return entry == sums_.end() ? 0 : entry->second;
}

std::int64_t DomainSums::around(const api::Node& node) const {
  std::int64_t sum = 0;
  for (const auto& [key, value] : *node.meta.labels) {
    sum += at(key, node);
  }
  return sum;
}

bool matches(const api::NodeTerm& term, const api::Node& node) {
  return !(term.labels.empty() && term.name.empty()) && term.labels.matches(*node.meta.labels) &&
         (term.name.empty() || term.name.matches({{"metadata.name", node.meta.name}}));
}

bool matches_any(const std::vector<api::NodeTerm>& terms, const api::Node& node) {
  return terms.empty() || std::ranges::any_of(terms, [&](const api::NodeTerm& term) { return matches(term, node); });
}

bool allows(const api::NodeRules& rules, const api::Node& node) {
  return api::Selector(rules.selector).matches(*node.meta.labels) && matches_any(rules.required, node);
}

bool tolerates_hard_taints(const api::Pod& pod, const api::Node& node) {
  return std::ranges::all_of(node.taints, [&](const api::Taint& taint) {
    return !taint.forbids_scheduling() || api::tolerates(*pod.spec->tolerations, taint);
  });
}

bool counts_for(const api::SpreadConstraint& constraint, const api::Pod& pod, const api::Node& node) {
  return (!constraint.honor_node_affinity || allows(*pod.spec->node_rules, node)) &&
         (!constraint.honor_taints || tolerates_hard_taints(pod, node));
}

bool has_keys(const api::SpreadConstraints& constraints, bool hard, const api::Node& node) {
  return std::ranges::all_of(constraints, [&](const api::SpreadConstraint& c) {
    return c.hard != hard || node.meta.labels->contains(c.topology_key);
  });
}

bool selects(const api::SpreadConstraint& constraint, const api::Pod& pod, const api::Pod& other) {
  return other.meta.namespace_name == pod.meta.namespace_name && constraint.selector->matches(*other.meta.labels);
}

std::int64_t spread_count(const api::SpreadConstraint& constraint, const api::Pod& pod, const NodeInfo& info) {
  return std::ranges::count_if(
      info.pods, [&](const api::Pod* other) { return !other->meta.terminating && selects(constraint, pod, *other); });
}

bool points_at(const Model& model, const api::PodTerm& term, const api::Pod& holder, const api::Pod& target,
               bool holder_is_incoming) {
  const std::string& space = target.meta.namespace_name;
  bool in_scope = std::ranges::count(term.namespaces, space) > 0;
  if (term.namespace_selector) {
    const api::Labels labels = model.namespaces.contains(space) ? model.namespaces.at(space) : api::Labels();
    in_scope = in_scope || term.namespace_selector->matches(labels) ||
               (holder_is_incoming && term.namespace_selector->matches({}));
  } else if (term.namespaces.empty()) {
    in_scope = space == holder.meta.namespace_name;
  }
  return in_scope && term.selector && term.selector->matches(*target.meta.labels);
}

std::int64_t amount_of(const api::ResourceList& list, std::string_view resource) {
  return list.contains(resource) ? api::to_amount(resource, *list.find(resource)) : 0;
}

}  // namespace berth::test::reference
