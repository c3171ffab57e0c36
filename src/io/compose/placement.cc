#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "api/label_value.h"
#include "api/pod.h"
#include "base/text.h"
#include "io/compose/service.h"
#include "io/compose/swarm_names.h"

namespace berth::compose {
namespace {

/// The node's label for one of Swarm's attributes.
std::string label_for(std::string_view attribute, const Field& field) {
  const std::string name = lower_case(attribute);
  const std::map<std::string_view, std::string_view> fixed{{"node.id", id_label},
                                                           {"node.hostname", api::hostname_label},
                                                           {"node.role", manager_label},
                                                           {"node.platform.os", os_label},
                                                           {"node.platform.arch", architecture_label}};
  if (const auto found = fixed.find(name); found != fixed.end()) {
    return std::string(found->second);
  }
  for (const auto& [start, prefix] :
       {std::pair<std::string_view, std::string>("node.labels.", ""), {"engine.labels.", engine_label_prefix}}) {
    if (name.starts_with(start)) {
      const std::string key = prefix + std::string(attribute.substr(start.size()));
      if (!api::is_label_key(key)) {
        field.fail(fmt::format("\"{:.64}\" cannot be the key of a Kubernetes label", key));
      }
      return key;
    }
  }
  field.fail(
      fmt::format("\"{:.64}\" is not node.id, node.hostname, node.role, node.platform.os, node.platform.arch, "
                  "node.labels.NAME or engine.labels.NAME",
                  attribute));
  return "";
}

/// Swarm compares values without regard to case. Kubernetes cannot, so it is given the ways in which people write one.
std::set<std::string> spellings_of(const std::string& value) {
  std::string capitalised = lower_case(value);
  if (!capitalised.empty()) {
    capitalised.front() = absl::ascii_toupper(static_cast<unsigned char>(capitalised.front()));
  }
  return {value, lower_case(value), absl::AsciiStrToUpper(value), capitalised};
}

Json requirement_of(const Field& constraint) {
  const std::string_view text = constraint.required().text();
  const std::size_t at = std::min(text.find("=="), text.find("!="));
  if (at == std::string_view::npos || trimmed(text.substr(at + 2)).empty()) {
    constraint.fail("expected one such as node.labels.zone == a, with == or !=");
    return {};
  }
  const bool is_equal = text[at] == '=';
  const std::string key = label_for(trimmed(text.substr(0, at)), constraint);
  std::string value(trimmed(text.substr(at + 2)));
  if (key == manager_label) {
    const std::string role = lower_case(value);
    if (role != "manager" && role != "worker") {
      constraint.fail("a node's role is manager or worker");
    }
    return {{"key", key}, {"operator", is_equal == (role == "manager") ? "Exists" : "DoesNotExist"}};
  }
  const bool is_lower_case = key.starts_with("kubernetes.io/") || key == id_label;
  if (is_lower_case) {
    value = key == architecture_label ? architecture_name(lower_case(value)) : lower_case(value);
  }
  if (!api::is_label_value(value)) {
    constraint.warn(
        fmt::format("a Kubernetes label cannot have that value, so it is taken as \"{}\"", api::label_value(value)));
  }
  value = api::label_value(value);
  return {{"key", key},
          {"operator", is_equal ? "In" : "NotIn"},
          {"values", is_lower_case ? std::set{value} : spellings_of(value)}};
}

void write_constraints(const Field& service, Json& spec) {
  Json requirements = service["deploy"]["placement"]["constraints"].list(requirement_of);
  if (!requirements.empty()) {
    spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]["nodeSelectorTerms"][0]
        ["matchExpressions"] = std::move(requirements);
  }
  std::vector<std::string> platform = split(service["platform"].text(), "/");
  if (platform.size() == 1 && platform.front() != "linux" && platform.front() != "windows") {
    platform.insert(platform.begin(), "");
  }
  Json selector;
  put(selector, os_label, platform.front());
  put(selector, architecture_label, platform.size() > 1 ? architecture_name(platform[1]) : "");
  put(spec, "nodeSelector", selector);
}

void write_spread(const Field& placement, const Json& selector, Json& spec) {
  std::set<std::string> keys;
  for (const Field preference : placement["preferences"].items()) {
    const Field attribute = preference["spread"].required();
    if (const std::string key = label_for(attribute.text(), attribute); keys.insert(key).second) {
      spec["topologySpreadConstraints"].push_back(
          {{"maxSkew", 1}, {"topologyKey", key}, {"whenUnsatisfiable", "ScheduleAnyway"}, {"labelSelector", selector}});
    }
  }
  const std::int64_t most = read_count(placement["max_replicas_per_node"]).value_or(0);
  const Json by_node{{"topologyKey", api::hostname_label}, {"labelSelector", selector}};
  if (most == 1) {
    spec["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"].push_back(by_node);
  } else if (most > 1) {
    // With fewer domains than minDomains, skew is counted from zero, and so becomes a cap.
    Json cap{{"maxSkew", most}, {"minDomains", INT32_MAX}, {"whenUnsatisfiable", "DoNotSchedule"}};
    cap.update(by_node);
    spec["topologySpreadConstraints"].push_back(std::move(cap));
  }
}

void write_expressions(const Field& dtcl, Json& annotations) {
  const std::string require(api::annotation::require);
  std::vector<std::string> clauses;
  if (annotations.contains(require)) {
    clauses.push_back(annotations[require]);
  }
  for (const Field& clause : one_or_many(is_mapping(dtcl) ? dtcl["require"] : dtcl)) {
    clauses.push_back(clause.required().string());
  }
  for (std::string& clause : clauses) {
    clause = clauses.size() > 1 ? fmt::format("({}{})", clause, clause.contains("//") ? "\n" : "") : clause;
  }
  put(annotations, require, fmt::to_string(fmt::join(clauses, " && ")));
  if (is_mapping(dtcl)) {
    put(annotations, std::string(api::annotation::prefer), dtcl["prefer"].text());
    put(annotations, std::string(api::annotation::topology), dtcl["topology"].text());
    put(annotations, std::string(api::annotation::near), dtcl["near"].text());
  }
}

/// An annotation cannot refer to a Secret, and anyone who may list pods can read it.
bool may_hold_secret(const Pair& pair, const Project& project) {
  const bool is_for_scheduler =
      pair.key.starts_with("berth.dev/") || std::ranges::count(api::hint_annotations, pair.key) > 0;
  return !is_for_scheduler && project.uninterpolated(pair.field) != nullptr;
}

Json annotations_of(const Field& service, const Project& project) {
  Json annotations = Json::object();
  for (const Field& field : {service["deploy"]["labels"], service["labels"], service["annotations"]}) {
    for (const Pair& pair : read_pairs(field)) {
      if (may_hold_secret(pair, project)) {
        if (project.environment().purpose == Purpose::deploy) {
          pair.field.warn("dropped: it has the value of a variable, which may be secret; write the value in the file");
        }
      } else if (api::is_label_key(pair.key)) {
        annotations[pair.key] = pair.value.value_or("");
      } else {
        field.warn(fmt::format("\"{:.64}\" is dropped: it cannot be the key of an annotation", pair.key));
      }
    }
  }
  return annotations;
}

}  // namespace

void write_placement(Draft& draft, const Project& project) {
  const Field placement = draft.service["deploy"]["placement"];
  write_constraints(draft.service, draft.spec());
  write_spread(placement, {{"matchLabels", labels_for(draft.name)}}, draft.spec());
  Json annotations = annotations_of(draft.service, project);
  write_expressions(placement["dtcl"], annotations);
  put(draft.pod["metadata"], "annotations", annotations);
}

}  // namespace berth::compose
