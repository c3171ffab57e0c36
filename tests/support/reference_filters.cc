#include <algorithm>

#include "api/resources.h"
#include "support/reference.h"

namespace berth::test {
namespace {

using std::ranges::all_of;
using std::ranges::any_of;

bool allows(const api::NodeRules& rules, const api::Node& node) {
  return api::Selector(rules.selector).matches(*node.meta.labels) &&
         (rules.required.empty() ||
          any_of(rules.required, [&](const api::NodeTerm& term) { return matches(term, node); }));
}

bool tolerates_hard_taints(const api::Pod& pod, const api::Node& node) {
  return all_of(node.taints, [&](const api::Taint& taint) {
    return !taint.forbids_scheduling() || api::tolerates(*pod.spec->tolerations, taint);
  });
}

bool has_room(const Model& model, const api::Pod& pod, const api::Node& node) {
  api::ResourceList wanted = api::total_requests(*pod.spec->containers, {});
  wanted["pods"] = api::Quantity::from_units(1);
  return all_of(wanted, [&](const auto& entry) {
    const std::string& name = entry.first;
    Wide used = amount_of(wanted, name);
    for (const auto& [other, where] : placed_pods(model)) {
      if (where->meta.name == node.meta.name) {
        used += name == "pods" ? 1 : amount_of(api::total_requests(*other->spec->containers, {}), name);
      }
    }
    return amount_of(wanted, name) == 0 || used <= amount_of(node.allocatable, name);
  });
}

bool ports_are_free(const Model& model, const api::Pod& pod, const api::Node& node) {
  for (const auto& [other, where] : placed_pods(model)) {
    for (const api::Port& theirs : other->spec->containers->list.front().ports) {
      const auto clashes = [&](const api::Port& ours) {
        return ours.host_port == theirs.host_port &&
               (ours.host_ip == theirs.host_ip || ours.host_ip.empty() || theirs.host_ip.empty());
      };
      if (where->meta.name == node.meta.name && any_of(pod.spec->containers->list.front().ports, clashes)) {
        return false;
      }
    }
  }
  return true;
}

bool keeps_spread(const Model& model, const api::Pod& pod, const api::Node& node) {
  return all_of(*pod.spec->spread, [&](const api::SpreadConstraint& constraint) {
    const std::string* own = node.meta.labels->find(constraint.topology_key);
    if (!constraint.hard || own == nullptr) {
      return !constraint.hard;
    }
    std::map<std::string, std::int64_t> counts;
    for (const auto& [name, other] : model.nodes) {
      if (has_keys(*pod.spec->spread, true, other) && counts_for(constraint, pod, other)) {
        counts[*other.meta.labels->find(constraint.topology_key)] += spread_count(model, constraint, pod, other);
      }
    }
    const std::int64_t lowest =
        std::ssize(counts) < constraint.min_domains
            ? 0
            : std::ranges::min_element(counts, {}, [](const auto& e) { return e.second; })->second;
    return counts[*own] + (constraint.selector->matches(*pod.meta.labels) ? 1 : 0) - lowest <= constraint.max_skew;
  });
}

bool has_company(const Model& model, const api::Pod& pod, const api::Node& node) {
  api::PodTerms terms = *pod.spec->pod_terms;
  std::erase_if(terms, [](const api::PodTerm& term) { return term.repels || !term.required(); });
  const auto suits = [&](const api::Pod& other) {
    return all_of(terms, [&](const api::PodTerm& term) { return points_at(model, term, pod, other, true); });
  };
  const auto is_near = [&](const api::PodTerm& term, const api::Node* only) {
    return any_of(placed_pods(model), [&](const auto& placed) {
      return suits(*placed.first) &&
             same_domain(term.topology_key, only != nullptr ? *only : *placed.second, *placed.second);
    });
  };
  const bool is_first =
      suits(pod) && std::ranges::none_of(terms, [&](const api::PodTerm& term) { return is_near(term, nullptr); });
  return all_of(terms, [&](const api::PodTerm& term) {
    return node.meta.labels->contains(term.topology_key) && (is_first || is_near(term, &node));
  });
}

bool repels(const Model& model, const api::Pod& holder, const api::Pod& target, bool incoming, const api::Node& a,
            const api::Node& b) {
  return any_of(*holder.spec->pod_terms, [&](const api::PodTerm& term) {
    return term.repels && term.required() && same_domain(term.topology_key, a, b) &&
           points_at(model, term, holder, target, incoming);
  });
}

bool affinity_applies(const Model& model, const api::Pod& pod) {
  return any_of(*pod.spec->pod_terms, &api::PodTerm::required) || any_of(placed_pods(model), [&](const auto& placed) {
           return repels(model, *placed.first, pod, false, *placed.second, *placed.second);
         });
}

std::set<std::string> refusals_as_is(const Model& model, const api::Pod& pod, const api::Node& node,
                                     bool with_affinity) {
  const bool is_repelled = any_of(placed_pods(model), [&](const auto& placed) {
    return repels(model, pod, *placed.first, true, node, *placed.second) ||
           repels(model, *placed.first, pod, false, node, *placed.second);
  });
  const std::map<std::string, bool> passes{
      {"NodeUnschedulable",
       !node.unschedulable || api::tolerates(*pod.spec->tolerations, {.key = std::string(api::unschedulable_taint)})},
      {"TaintToleration", tolerates_hard_taints(pod, node)},
      {"NodeAffinity", allows(*pod.spec->node_rules, node)},
      {"NodePorts", ports_are_free(model, pod, node)},
      {"NodeResourcesFit", has_room(model, pod, node)},
      {"PodTopologySpread", keeps_spread(model, pod, node)},
      {"InterPodAffinity", !with_affinity || (has_company(model, pod, node) && !is_repelled)},
  };
  std::set<std::string> refusing;
  for (const auto& [plugin, passed] : passes) {
    if (!passed) {
      refusing.insert(plugin);
    }
  }
  return refusing;
}

}  // namespace

std::int64_t amount_of(const api::ResourceList& list, std::string_view resource) {
  return list.contains(resource) ? api::to_amount(resource, *list.find(resource)) : 0;
}

std::vector<std::pair<const api::Pod*, const api::Node*>> placed_pods(const Model& model) {
  std::vector<std::pair<const api::Pod*, const api::Node*>> placed;
  for (const auto& [key, pod] : model.pods) {
    if (const auto node = model.nodes.find(pod.node_name); node != model.nodes.end()) {
      placed.emplace_back(&pod, &node->second);
    }
  }
  return placed;
}

bool matches(const api::NodeTerm& term, const api::Node& node) {
  return !(term.labels.empty() && term.name.empty()) && term.labels.matches(*node.meta.labels) &&
         term.name.matches({{"metadata.name", node.meta.name}});
}

bool counts_for(const api::SpreadConstraint& constraint, const api::Pod& pod, const api::Node& node) {
  return (!constraint.honor_node_affinity || allows(*pod.spec->node_rules, node)) &&
         (!constraint.honor_taints || tolerates_hard_taints(pod, node));
}

bool has_keys(const api::SpreadConstraints& constraints, bool hard, const api::Node& node) {
  return all_of(constraints, [&](const api::SpreadConstraint& c) {
    return c.hard != hard || node.meta.labels->contains(c.topology_key);
  });
}

std::int64_t spread_count(const Model& model, const api::SpreadConstraint& constraint, const api::Pod& pod,
                          const api::Node& node) {
  return std::ranges::count_if(model.pods, [&](const auto& entry) {
    const api::Pod& other = entry.second;
    return other.node_name == node.meta.name && !other.meta.terminating &&
           other.meta.namespace_name == pod.meta.namespace_name && constraint.selector->matches(*other.meta.labels);
  });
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

bool same_domain(const std::string& key, const api::Node& a, const api::Node& b) {
  const std::string* first = a.meta.labels->find(key);
  const std::string* second = b.meta.labels->find(key);
  return first != nullptr && second != nullptr && *first == *second;
}

std::set<std::string> refusals_on(const Model& model, const api::Pod& pod, const api::Node& node) {
  const bool with_affinity = affinity_applies(model, pod);
  const auto is_rival = [&](const api::Pod& other) {
    return other.node_name.empty() && other.status.nominated_node == node.meta.name &&
           other.priority() >= pod.priority() && other.meta.key() != pod.meta.key();
  };
  if (any_of(model.pods, [&](const auto& entry) { return is_rival(entry.second); })) {
    Model crowded = model;
    for (auto& [key, other] : crowded.pods) {
      other.node_name = is_rival(other) ? node.meta.name : other.node_name;
    }
    if (std::set<std::string> refusing = refusals_as_is(crowded, pod, node, with_affinity); !refusing.empty()) {
      return refusing;
    }
  }
  return refusals_as_is(model, pod, node, with_affinity);
}

}  // namespace berth::test
