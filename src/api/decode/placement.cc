#include "api/decode/placement.h"

#include <algorithm>

#include "api/decode/values.h"

namespace berth::api {
namespace {

constexpr std::string_view required_key = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view preferred_key = "preferredDuringSchedulingIgnoredDuringExecution";

std::int32_t decode_weight(const Field& term) { return term["weight"].required().int32(1, 100).value_or(1); }

Requirement decode_name_requirement(const Field& field) {
  field.understand({"key", "operator", "values"});
  if (field["key"].text() != "metadata.name") {
    field["key"].fail("matchFields knows only metadata.name; for a label use matchExpressions");
  }
  const auto op = field["operator"].required().choice<Operator>({{"In", Operator::in}, {"NotIn", Operator::not_in}});
  Requirement requirement{.key = "metadata.name", .op = op.value_or(Operator::in), .values = field["values"].strings()};
  if (requirement.values.size() != 1) {
    field["values"].fail("matchFields takes exactly one value; give each node a term of its own");
  }
  return requirement;
}

NodeTerm decode_node_term(const Field& field) {
  field.understand({"matchExpressions", "matchFields"});
  return {.labels = Selector(decode_requirements(field["matchExpressions"], true)),
          .name = Selector(field["matchFields"].list(decode_name_requirement))};
}

PodTerm decode_pod_term(const Field& field, bool repels, std::int32_t weight) {
  field.understand(
      {"labelSelector", "namespaces", "topologyKey", "namespaceSelector", "matchLabelKeys", "mismatchLabelKeys"});
  PodTerm term{.repels = repels,
               .weight = weight,
               .topology_key = decode_label_key(field["topologyKey"]),
               .selector = decode_selector(field["labelSelector"]),
               .namespaces = field["namespaces"].strings(),
               .namespace_selector = decode_selector(field["namespaceSelector"]),
               .match_label_keys = field["matchLabelKeys"].strings(),
               .mismatch_label_keys = field["mismatchLabelKeys"].strings()};
  if (!term.selector && !(term.match_label_keys.empty() && term.mismatch_label_keys.empty())) {
    field["labelSelector"].refuse("is required with matchLabelKeys and mismatchLabelKeys");
  }
  std::ranges::sort(term.namespaces);
  return term;
}

SpreadConstraint decode_spread_constraint(const Field& field) {
  field.understand({"maxSkew", "topologyKey", "whenUnsatisfiable", "labelSelector", "minDomains", "nodeAffinityPolicy",
                    "nodeTaintsPolicy", "matchLabelKeys"});
  const auto honors = [&](std::string_view policy) {
    return field[policy].choice<bool>({{"Honor", true}, {"Ignore", false}});
  };
  SpreadConstraint constraint{.hard = field["whenUnsatisfiable"]
                                          .required()
                                          .choice<bool>({{"DoNotSchedule", true}, {"ScheduleAnyway", false}})
                                          .value_or(true),
                              .honor_node_affinity = honors("nodeAffinityPolicy").value_or(true),
                              .honor_taints = honors("nodeTaintsPolicy").value_or(false),
                              .states_min_domains = static_cast<bool>(field["minDomains"]),
                              .max_skew = field["maxSkew"].required().int32(1).value_or(1),
                              .min_domains = field["minDomains"].int32(1).value_or(1),
                              .topology_key = decode_label_key(field["topologyKey"]),
                              .selector = decode_selector(field["labelSelector"]),
                              .match_label_keys = field["matchLabelKeys"].strings()};
  if (field["minDomains"] && !constraint.hard) {
    field["minDomains"].refuse("needs whenUnsatisfiable: DoNotSchedule");
  }
  return constraint;
}

}  // namespace

std::vector<NodeTerm> decode_node_terms(const Field& field) {
  field.understand({"nodeSelectorTerms"});
  std::vector<NodeTerm> terms = field["nodeSelectorTerms"].list(decode_node_term);
  if (terms.empty()) {
    field["nodeSelectorTerms"].refuse("needs at least one term");
    terms.emplace_back();  // Matches no node.
  }
  return terms;
}

NodeRules decode_node_affinity(const Field& field) {
  field.understand({required_key, preferred_key});
  NodeRules rules;
  if (const Field required = field[required_key]) {
    rules.required = decode_node_terms(required);
  }
  rules.preferred = field[preferred_key].list([](const Field& item) {
    item.understand({"weight", "preference"});
    return PreferredNodeTerm{.weight = decode_weight(item), .term = decode_node_term(item["preference"])};
  });
  return rules;
}

void append_pod_terms(const Field& field, bool repels, PodTerms& terms) {
  field.understand({required_key, preferred_key});
  for (const Field item : field[required_key].items()) {
    terms.push_back(decode_pod_term(item, repels, 0));
  }
  for (const Field item : field[preferred_key].items()) {
    item.understand({"weight", "podAffinityTerm"});
    terms.push_back(decode_pod_term(item["podAffinityTerm"].required(), repels, decode_weight(item)));
  }
}

PodTerms decode_pod_terms(const Field& affinity) {
  affinity.understand({"nodeAffinity", "podAffinity", "podAntiAffinity"});
  PodTerms terms;
  append_pod_terms(affinity["podAffinity"], false, terms);
  append_pod_terms(affinity["podAntiAffinity"], true, terms);
  return terms;
}

SpreadConstraints decode_spread_constraints(const Field& field) {
  SpreadConstraints constraints;
  for (const Field item : field.items()) {
    SpreadConstraint constraint = decode_spread_constraint(item);
    if (std::ranges::any_of(constraints, [&](const SpreadConstraint& earlier) {
          return earlier.hard == constraint.hard && earlier.topology_key == constraint.topology_key;
        })) {
      item.refuse("repeats the topologyKey and whenUnsatisfiable of an earlier constraint");
    }
    constraints.push_back(std::move(constraint));
  }
  return constraints;
}

}  // namespace berth::api
