#include "sim/autoscalers/karpenter/preferences.h"

#include <algorithm>

namespace berth::karpenter {
namespace {

/// Karpenter reads a contradiction as "the label is absent", and so as a wish for a node that is not its own.
bool names_no_pool(const api::NodeRules& rules) {
  api::Selector all(rules.selector);
  if (!rules.required.empty()) {
    all.add(rules.required.front().labels);
  }
  if (!rules.preferred.empty()) {
    all.add(std::ranges::max(rules.preferred, {}, &api::PreferredNodeTerm::weight).term.labels);
  }
  const auto is_accepted = [&](const std::string& pool) {
    return std::ranges::all_of(all.requirements(), [&](const api::Requirement& one) {
      return one.key != api::node_pool_label || one.accepts(&pool);
    });
  };
  return std::ranges::any_of(all.requirements(), [&](const api::Requirement& one) {
    return one.key == api::node_pool_label && one.op == api::Operator::in &&
           std::ranges::none_of(one.values, is_accepted);
  });
}

}  // namespace

std::string_view why_passed_over(const api::PodSpec& pod) {
  if (!pod.handling->claims.empty()) {
    return "Karpenter launches no node for a pod with resource claims";
  }
  if (names_no_pool(*pod.node_rules)) {
    return "Karpenter passes over a pod whose rules on karpenter.sh/nodepool contradict each other, preferences "
           "included";
  }
  const auto is_named = [](const api::NodeTerm& term) { return !term.name.empty(); };
  return std::ranges::any_of(pod.node_rules->required, is_named)
             ? "Karpenter launches no node for a pod with matchFields"
             : "";
}

std::vector<Attempt> attempts_of(const api::PodSpec& pod, std::vector<scaling::Constraint> constraints) {
  using enum scaling::TopologyRule::Kind;
  std::vector<Attempt> attempts;
  if (!why_passed_over(pod).empty()) {
    return attempts;
  }
  std::span<const api::NodeTerm> required = pod.node_rules->required;
  std::vector<api::PreferredNodeTerm> preferred = pod.node_rules->preferred;
  std::ranges::stable_sort(preferred, std::greater{}, &api::PreferredNodeTerm::weight);
  std::ranges::stable_sort(constraints, std::greater{}, &scaling::Constraint::weight);
  const auto note = [&] {
    Attempt& attempt =
        attempts.emplace_back(Attempt{.nodes = api::Selector(pod.node_rules->selector), .constraints = constraints});
    if (!required.empty()) {
      attempt.nodes.add(required.front().labels);
    }
    std::ranges::for_each(attempt.constraints, [&](scaling::Constraint& one) { one.confine_to(attempt.nodes); });
    if (!preferred.empty()) {
      attempt.nodes.add(preferred.front().term.labels);
    }
  };
  const auto give_up = [&](scaling::TopologyRule::Kind kind) {
    const auto is_soft = [&](const scaling::Constraint& one) { return !one.is_hard && one.rule->kind == kind; };
    while (std::ranges::any_of(constraints, is_soft)) {
      constraints.erase(std::ranges::find_if(constraints, is_soft));
      note();
    }
  };
  // As in Karpenter, a required term that is given up is not tried again once a preference has gone too.
  for (note(); required.size() > 1; note()) {
    required = required.subspan(1);
  }
  give_up(affinity);
  give_up(anti_affinity);
  for (; !preferred.empty(); note()) {
    preferred.erase(preferred.begin());
  }
  give_up(spread);
  note();
  attempts.back().tolerates_soft_taints = true;
  return attempts;
}

}  // namespace berth::karpenter
