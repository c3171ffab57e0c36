#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/selector.h"
#include "base/hash.h"

/// What a pod says about where it may run: beside which nodes, which pods, and how evenly.
namespace berth::api {

/// Matches no node if it is empty.
struct NodeTerm {
  Selector labels;
  Selector name;  ///< matchFields, whose one field is metadata.name.

  bool operator==(const NodeTerm&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const NodeTerm& term) {
    return H::combine(std::move(state), term.labels, term.name);
  }
};

/// "disk=ssd,zone=a or zone=b".
inline std::string to_string(const std::vector<NodeTerm>& terms) {
  std::string text;
  for (const NodeTerm& term : terms) {
    Selector both = term.labels;
    both.add(term.name);
    text += text.empty() ? "" : " or ";
    text += both.empty() ? "an empty term" : both.to_string();
  }
  return text;
}

struct PreferredNodeTerm {
  std::int32_t weight = 0;
  NodeTerm term;

  bool operator==(const PreferredNodeTerm&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const PreferredNodeTerm& preferred) {
    return H::combine(std::move(state), preferred.weight, preferred.term);
  }
};

struct NodeRules {
  Labels selector;                 ///< spec.nodeSelector.
  std::vector<NodeTerm> required;  ///< One must match, if there are any.
  std::vector<PreferredNodeTerm> preferred;

  bool operator==(const NodeRules&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const NodeRules& rules) {
    return H::combine(std::move(state), rules.selector, rules.required, rules.preferred);
  }
};

/// One term of podAffinity or podAntiAffinity, required or preferred.
struct PodTerm {
  bool repels = false;
  std::int32_t weight = 0;  ///< Zero for a required term.
  std::string topology_key;
  std::optional<Selector> selector;
  std::vector<std::string> namespaces;  ///< Sorted.
  std::optional<Selector> namespace_selector;
  /// Admission folds these two into the selector; the scheduler does not read them.
  std::vector<std::string> match_label_keys;
  std::vector<std::string> mismatch_label_keys;

  [[nodiscard]] bool required() const { return weight == 0; }
  bool operator==(const PodTerm&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const PodTerm& t) {
    return H::combine(std::move(state), t.repels, t.weight, t.topology_key, hashable(t.selector), t.namespaces,
                      hashable(t.namespace_selector));
  }
};

struct SpreadConstraint {
  bool hard = true;  ///< DoNotSchedule.
  bool honor_node_affinity = true;
  bool honor_taints = false;
  bool states_min_domains = false;
  std::int32_t max_skew = 1;
  std::int32_t min_domains = 1;
  std::string topology_key;
  std::optional<Selector> selector;
  std::vector<std::string> match_label_keys;

  /// The selector with matchLabelKeys folded in, for a pod with these labels.
  [[nodiscard]] std::optional<Selector> selector_for(const Labels& labels) const {
    std::optional<Selector> folded = selector;
    for (const std::string& key : match_label_keys) {
      if (const std::string* value = labels.find(key); value != nullptr && folded) {
        folded->add({.key = key, .op = Operator::in, .values = {*value}});
      }
    }
    return folded;
  }
  bool operator==(const SpreadConstraint&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const SpreadConstraint& c) {
    return H::combine(std::move(state), c.hard, c.max_skew, c.min_domains, c.topology_key, hashable(c.selector));
  }
};

using PodTerms = std::vector<PodTerm>;
using SpreadConstraints = std::vector<SpreadConstraint>;

}  // namespace berth::api
