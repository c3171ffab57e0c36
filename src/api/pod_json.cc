#include "api/pod_json.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "api/directive_fields.h"
#include "base/ids.h"

namespace berth {
namespace {

using Json = nlohmann::ordered_json;

/// Leaves an empty value out.
void put(Json& object, const char* key, const Json& value) {
  if (value.is_string() ? !value.get_ref<const std::string&>().empty() : !value.empty()) {
    object[key] = value;
  }
}

template <typename List, typename Encode>
Json each(const List& list, const Encode& encode) {
  Json all = Json::array();
  std::ranges::transform(list, std::back_inserter(all), encode);
  return all;
}

Json encode_labels(const api::Labels& labels) {
  Json::object_t all;
  all.reserve(labels.size());
  for (const auto& [key, value] : labels) {
    all.push_back({key, value});
  }
  return all;
}

Json encode_requirements(const api::Selector& selector) {
  static constexpr std::array operators{"In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"};
  return each(selector.requirements(), [](const api::Requirement& requirement) {
    Json json{{"key", requirement.key}, {"operator", operators[index(requirement.op)]}};
    put(json, "values", requirement.values);
    return json;
  });
}

void put_selector(Json& object, const char* key, const std::optional<api::Selector>& selector) {
  if (selector) {
    put(object[key] = Json::object(), "matchExpressions", encode_requirements(*selector));
  }
}

Json encode_pod_term(const api::PodTerm& term) {
  Json json{{"topologyKey", term.topology_key}};
  put_selector(json, "labelSelector", term.selector);
  put_selector(json, "namespaceSelector", term.namespace_selector);
  put(json, "namespaces", term.namespaces);
  put(json, "matchLabelKeys", term.match_label_keys);
  put(json, "mismatchLabelKeys", term.mismatch_label_keys);
  return term.required() ? json : Json{{"weight", term.weight}, {"podAffinityTerm", json}};
}

Json encode_spread(const api::SpreadConstraint& constraint) {
  Json json{{"maxSkew", constraint.max_skew},
            {"topologyKey", constraint.topology_key},
            {"whenUnsatisfiable", constraint.hard ? "DoNotSchedule" : "ScheduleAnyway"}};
  put_selector(json, "labelSelector", constraint.selector);
  put(json, "minDomains", constraint.states_min_domains ? Json(constraint.min_domains) : Json());
  put(json, "nodeAffinityPolicy", constraint.honor_node_affinity ? "" : "Ignore");
  put(json, "nodeTaintsPolicy", constraint.honor_taints ? "Honor" : "");
  put(json, "matchLabelKeys", constraint.match_label_keys);
  return json;
}

void write_node_rules(const api::NodeRules& before, const api::NodeRules& after, Json& spec) {
  if (after.selector != before.selector) {
    spec["nodeSelector"] = encode_labels(after.selector);
  }
  if (after.required != before.required) {
    spec["affinity"]["nodeAffinity"][required_key]["nodeSelectorTerms"] = each(after.required, encode_node_term);
  }
  for (const api::PreferredNodeTerm& added : std::span(after.preferred).subspan(before.preferred.size())) {
    spec["affinity"]["nodeAffinity"][preferred_key].push_back(
        {{"weight", added.weight}, {"preference", encode_node_term(added.term)}});
  }
}

void write_handling(const api::SchedulingSpec& before, const api::SchedulingSpec& after, Json& spec) {
  if (after.scheduler_name != before.scheduler_name) {
    spec["schedulerName"] = after.scheduler_name;
  }
  // The API server has resolved the old class by now, and refuses a pod whose three fields disagree.
  if (std::tie(after.priority_class, after.priority, after.may_preempt) !=
      std::tie(before.priority_class, before.priority, before.may_preempt)) {
    spec["priorityClassName"] = after.priority_class;
    spec["priority"] = after.priority.value_or(0);
    spec["preemptionPolicy"] = after.may_preempt.value_or(true) ? "PreemptLowerPriority" : "Never";
  }
}

}  // namespace

Json encode_node_term(const api::NodeTerm& term) {
  Json json = Json::object();
  put(json, "matchExpressions", encode_requirements(term.labels));
  put(json, "matchFields", encode_requirements(term.name));
  return json;
}

Json encode_toleration(const api::Toleration& toleration) {
  Json json = Json::object();
  put(json, "key", toleration.key);
  json[toleration.value ? "value" : "operator"] = toleration.value.value_or("Exists");
  using enum api::Toleration::Comparison;
  if (toleration.comparison == less || toleration.comparison == greater) {
    json["operator"] = toleration.comparison == less ? "Lt" : "Gt";
  }
  if (toleration.effect) {
    json["effect"] = api::effect_name(*toleration.effect);
  }
  if (toleration.seconds) {
    json["tolerationSeconds"] = *toleration.seconds;
  }
  return json;
}

void write_changes(const api::Pod& before, const api::Pod& after, Json& manifest) {
  if (after.meta.labels != before.meta.labels) {
    manifest["metadata"]["labels"] = encode_labels(*after.meta.labels);
  }
  for (const auto& [key, text] : api::directive_fields) {
    if (const std::string& value = (*after.spec->directives).*text; value != (*before.spec->directives).*text) {
      manifest["metadata"]["annotations"][std::string(key)] = value;
    }
  }
  Json& spec = manifest["spec"];
  write_node_rules(*before.spec->node_rules, *after.spec->node_rules, spec);
  write_handling(*before.spec->handling, *after.spec->handling, spec);
  for (const api::Toleration& added : std::span(*after.spec->tolerations).subspan(before.spec->tolerations->size())) {
    spec["tolerations"].push_back(encode_toleration(added));
  }
  for (const api::PodTerm& term : *after.spec->pod_terms) {
    if (std::ranges::count(*before.spec->pod_terms, term) == 0) {
      Json& affinity = spec["affinity"][term.repels ? "podAntiAffinity" : "podAffinity"];
      affinity[term.required() ? required_key : preferred_key].push_back(encode_pod_term(term));
    }
  }
  if (after.spec->spread != before.spec->spread) {
    spec["topologySpreadConstraints"] = each(*after.spec->spread, encode_spread);
  }
}

}  // namespace berth
