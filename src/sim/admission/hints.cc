#include "sim/admission/hints.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/ids.h"
#include "base/string_map.h"
#include "base/text.h"

namespace berth {
namespace {

using api::Hint;
using api::Operator;

/// Empty for a key that has none.
std::string standard_key(const std::string& key) {
  if (key == "hostname" || key == "node") {
    return std::string(api::hostname_label);
  }
  return key == "zone" || key == "region" || key == "rack" ? "topology.kubernetes.io/" + key : "";
}

std::vector<std::string> entries_of(const std::string& text) {
  std::vector<std::string> entries = split(text, ",");
  for (std::string& entry : entries) {
    entry = std::string(trimmed(entry));
  }
  return entries;
}

Result<> read_affinity(const std::string& text, api::Placement& placement) {
  std::set<std::string> keys;
  for (const std::string& entry : entries_of(text)) {
    const std::size_t equals = entry.find('=');
    const std::string key(trimmed(std::string_view(entry).substr(0, equals)));
    const std::string value(trimmed(std::string_view(entry).substr(equals + 1)));
    if (equals == std::string::npos || !api::is_label_key(key) || !api::is_label_value(value)) {
      return fail("expected pairs such as zone=us-west-1, with commas between them, and found \"{:.64}\"", entry);
    }
    if (!keys.insert(key).second) {
      return fail("{} is given twice, and all the pairs must hold", key);
    }
    std::vector<api::NodeTerm> terms{{.labels = api::Selector(api::Labels{{key, value}})}};
    if (const std::string standard = standard_key(key); !standard.empty()) {
      terms.push_back({.labels = api::Selector(
                           std::vector<api::Requirement>{{.key = key, .op = Operator::does_not_exist},
                                                         {.key = standard, .op = Operator::in, .values = {value}}})});
    }
    placement.node_rules.required = both_of(placement.node_rules.required, terms);
  }
  return {};
}

Result<> read_taints(const std::string& text, api::Placement& placement) {
  for (const std::string& entry : entries_of(text)) {
    const std::vector<std::string> halves = split(entry, ":");
    const std::vector<std::string> pair = split(halves.front(), "=");
    api::Toleration toleration{.key = pair.front(),
                               .value = pair.size() > 1 ? std::optional(pair.back()) : std::nullopt};
    for (const api::Effect effect :
         {api::Effect::no_schedule, api::Effect::prefer_no_schedule, api::Effect::no_execute}) {
      toleration.effect = api::effect_name(effect) == halves.back() ? effect : toleration.effect;
    }
    if (halves.size() != 2 || pair.size() > 2 || !toleration.effect || !api::is_label_key(toleration.key) ||
        !api::is_label_value(toleration.value.value_or(""))) {
      return fail("expected key=value:Effect, with NoSchedule, PreferNoSchedule or NoExecute, and found \"{:.64}\"",
                  entry);
    }
    placement.tolerations.push_back(std::move(toleration));
  }
  return {};
}

Result<> read_priority(const std::string& word, const PolicyCache& cache, api::Placement& placement) {
  for (const auto& [name, policy] : cache.trust_store.policies) {
    if (const std::string* named = find_in(policy.priorities, word)) {
      placement.priority_class = *named;
      return {};
    }
  }
  placement.priority_class = usual_high_class.meta.name;
  return word == "high" ? Result<>() : fail("\"{:.64}\" is not high, nor among a SchedulingPolicy's priorities", word);
}

Result<> read_topology(const std::string& key, const PolicyCache& cache, api::Placement& placement) {
  const auto has_own = [&](const auto& node) { return node.second.labels->contains(key); };
  const std::string standard = standard_key(key);
  placement.spread.push_back(
      {.hard = false, .topology_key = standard.empty() || std::ranges::any_of(cache.nodes, has_own) ? key : standard});
  return api::is_label_key(key) ? Result<>() : fail("\"{:.64}\" is not the key of a label", key);
}

bool is_granted(Hint hint, const std::string& namespace_name, const api::SchedulingPolicies& policies) {
  const auto covers = [&](const api::HintGrant& grant) {
    return grant.hints.contains(hint) && matches_any(grant.namespaces, namespace_name);
  };
  return !api::has_rules(policies) || std::ranges::any_of(policies, [&](const auto& entry) {
    return std::ranges::any_of(entry.second.grants, covers);
  });
}

Result<> read_hint(Hint hint, const std::string& text, const PolicyCache& cache, api::Placement& placement) {
  constexpr std::size_t most_bytes = 4096;
  if (text.size() > most_bytes) {
    return fail("it is longer than {} bytes", most_bytes);
  }
  switch (hint) {
    case Hint::affinity:
      return read_affinity(text, placement);
    case Hint::taints:
      return read_taints(text, placement);
    case Hint::priority:
      return read_priority(text, cache, placement);
    default:
      return read_topology(text, cache, placement);
  }
}

}  // namespace

std::vector<api::NodeTerm> both_of(const std::vector<api::NodeTerm>& some, const std::vector<api::NodeTerm>& others) {
  if (some.empty() || others.empty()) {
    return some.empty() ? others : some;
  }
  std::vector<api::NodeTerm> both;
  for (const api::NodeTerm& term : some) {
    const auto is_implied = [&](const api::NodeTerm& other) {
      return other != api::NodeTerm() &&
             std::ranges::includes(term.labels.requirements(), other.labels.requirements()) &&
             std::ranges::includes(term.name.requirements(), other.name.requirements());
    };
    // An empty term matches no node, and so must stay empty.
    if (term == api::NodeTerm() || std::ranges::any_of(others, is_implied)) {
      both.push_back(term);
      continue;
    }
    for (const api::NodeTerm& other : others) {
      api::NodeTerm& joined = both.emplace_back(other);
      if (other != api::NodeTerm()) {
        joined.labels.add(term.labels);
        joined.name.add(term.name);
      }
    }
  }
  return both;
}

Result<api::Placement> placement_of_hints(const api::Pod& pod, const PolicyCache& cache) {
  api::Placement placement;
  for (const Hint hint : {Hint::affinity, Hint::taints, Hint::priority, Hint::topology}) {
    const std::string text(trimmed(pod.spec->directives->hints[index(hint)]));
    const std::string_view annotation = api::hint_annotations[index(hint)];
    if (text.empty()) {
      continue;
    }
    if (!is_granted(hint, pod.meta.namespace_name, cache.trust_store.policies)) {
      return fail("{}: no SchedulingPolicy allows this annotation in the namespace {}", annotation,
                  pod.meta.namespace_name);
    }
    if (const Result<> read = read_hint(hint, text, cache, placement); !read) {
      return fail("{}: {}", annotation, read.error().message);
    }
  }
  return placement;
}

}  // namespace berth
