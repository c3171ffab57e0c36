#include "sim/admission/merge_placement.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "expr/syntax.h"
#include "sim/admission/apply_policy.h"
#include "sim/admission/hints.h"

namespace berth {
namespace {

template <typename T>
void add_missing(const std::vector<T>& wanted, std::vector<T>& list) {
  for (const T& one : wanted) {
    if (std::ranges::count(list, one) == 0) {
      list.push_back(one);
    }
  }
}

/// The pod's labels, less those that set it apart from its replicas.
api::Selector siblings_of(const api::Pod& pod, const api::SpreadConstraint& constraint) {
  api::Labels labels = without_policy_labels(*pod.meta.labels);
  // The API server adds these itself, and refuses to have one twice.
  std::ranges::for_each(constraint.match_label_keys, [&](const std::string& key) { labels.erase(key); });
  for (const std::string_view key : {"statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index",
                                     "batch.kubernetes.io/job-completion-index"}) {
    labels.erase(key);
  }
  return api::Selector(labels);
}

/// The API server allows one constraint of each key and strength.
void add_spread(api::SpreadConstraint wanted, const api::Pod& pod, api::SpreadConstraints& all) {
  wanted.selector = wanted.selector ? wanted.selector : siblings_of(pod, wanted);
  const auto rival = std::ranges::find_if(all, [&](const api::SpreadConstraint& one) {
    return one.hard == wanted.hard && one.topology_key == wanted.topology_key;
  });
  (rival != all.end() ? *rival : all.emplace_back()) = std::move(wanted);
}

void merge(const api::Placement& placement, const api::Pod& pod, api::PodSpec& spec) {
  revise(spec.node_rules, [&](api::NodeRules& rules) {
    for (const auto& [key, value] : placement.node_rules.selector) {
      rules.selector[key] = value;
    }
    rules.required = both_of(rules.required, placement.node_rules.required);
    add_missing(placement.node_rules.preferred, rules.preferred);
  });
  revise(spec.tolerations, [&](api::Tolerations& all) { add_missing(placement.tolerations, all); });
  revise(spec.pod_terms, [&](api::PodTerms& all) {
    add_missing(placement.pod_terms, all);
    std::ranges::stable_sort(all, {},
                             [](const api::PodTerm& term) { return std::pair(term.repels, !term.required()); });
  });
  for (const api::SpreadConstraint& constraint : placement.spread) {
    revise(spec.spread, [&](api::SpreadConstraints& all) { add_spread(constraint, pod, all); });
  }
  if (!placement.scheduler_name.empty()) {
    revise(spec.handling, [&](api::SchedulingSpec& handling) { handling.scheduler_name = placement.scheduler_name; });
  }
  if (!placement.prefer.empty()) {
    revise(spec.directives, [&](api::PodAnnotations& directives) { directives.prefer = placement.prefer; });
  }
}

std::string enclosed(const std::string& source) {
  return fmt::format("({}{})", source, source.contains("//") ? "\n" : "");
}

// Each part must be whole by itself, or a pod could write `true) || (true`.
Result<std::string> joined(const std::vector<std::string>& rules, std::string own) {
  std::vector<std::string> parts(rules.size());
  std::ranges::transform(rules, parts.begin(), enclosed);
  std::string alone = rules.size() == 1 ? rules.front() : fmt::to_string(fmt::join(parts, " && "));
  const std::string start = fmt::format("{} && (", fmt::join(parts, " && "));
  if (own.empty() || own == alone) {
    return alone;
  }
  const bool is_joined = own.starts_with(start) && own.ends_with(')');
  const std::string rest = is_joined ? own.substr(start.size(), own.size() - start.size() - 1) : own;
  if (const auto tree = expr::parse(rest); !tree) {
    return fail("{}: {}", api::annotation::require, tree.error().locate(rest));
  }
  return is_joined ? std::move(own) : start + enclosed(rest).substr(1);
}

}  // namespace

Result<> merge_placements(std::span<const api::Placement* const> placements, api::Pod& pod,
                          std::vector<std::string>& warnings) {
  constexpr std::size_t most_terms = 1000;
  api::PodSpec spec = *pod.spec;
  std::vector<std::string> rules;
  for (const api::Placement* placement : placements) {
    if (spec.node_rules->required.size() * placement->node_rules.required.size() > most_terms) {
      return fail("with its policy, its node affinity would have more than {} terms", most_terms);
    }
    merge(*placement, pod, spec);
    if (!placement->require.empty()) {
      rules.push_back(placement->require);
    }
  }
  for (const auto& [key, value] : pod.spec->node_rules->selector) {
    if (const std::string given = spec.node_rules->selector.value_or(key, ""); given != value) {
      warnings.push_back(fmt::format("its nodeSelector {}={} gives way to its policy's {}", key, value, given));
    }
  }
  if (!rules.empty()) {
    const Result<std::string> rule = joined(rules, spec.directives->require);
    BERTH_TRY(rule);
    revise(spec.directives, [&](api::PodAnnotations& directives) { directives.require = *rule; });
  }
  pod.spec = Shared(std::move(spec));
  return {};
}

}  // namespace berth
