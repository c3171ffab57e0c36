#include "advice/rebalance/spread_rules.h"

#include <algorithm>
#include <set>

namespace berth::rebalance {

SpreadRules::SpreadRules(const ClusterState& cluster, bool with_soft) {
  std::set<std::uint64_t> shapes;
  for (const PodId id : cluster.all_pods()) {
    const PodRecord& pod = cluster.pod(id);
    if (!pod.shape->spec->spread || pod.object.meta.terminating || !shapes.insert(pod.shape->serial).second) {
      continue;
    }
    for (const api::SpreadConstraint& constraint : *pod.shape->spec->spread) {
      SpreadScope scope(cluster, *pod.shape, constraint);
      if (!scope.pods || !(constraint.hard || with_soft)) {
        continue;
      }
      std::vector<const SpreadRule*>& alike = by_selector_counts_[scope.pods.get()];
      const auto is_same = [&](const SpreadRule* rule) {
        return rule->constraint == constraint && rule->scope == scope;
      };
      if (std::ranges::none_of(alike, is_same)) {
        rules_.push_back(
            {.constraint = constraint, .scope = std::move(scope), .workload = workload_of(pod.object.meta)});
        alike.push_back(&rules_.back());
      }
    }
  }
}

std::vector<const SpreadRule*> SpreadRules::counting(const PodShape& shape) const {
  std::vector<const SpreadRule*> found;
  for (const SelectorCounts* selector_counts : shape.selected_by) {
    if (const auto* rules = find_in(by_selector_counts_, selector_counts)) {
      found.insert(found.end(), rules->begin(), rules->end());
    }
  }
  return found;
}

Skew::Skew(const ClusterState& cluster, const SpreadRule& rule) : rule_(&rule) {
  skew_.count(cluster.nodes(), rule.constraint, rule.scope.pods.get(), rule.scope.nodes);
  least_ = skew_.too_few_domains ? 0 : skew_.lowest;
  for (const DomainLevels::Level& level : skew_.counts->levels()) {
    if (const std::int64_t over = level.pods - least_ - rule.constraint.max_skew; over > 0) {
      excess_ += over * static_cast<std::int64_t>(level.domains);
      crowded_domains_ += static_cast<std::int64_t>(level.domains);
    }
  }
}

std::int64_t Skew::excess_with(NodeId node) const {
  if (!rule_->scope.nodes.contains(node)) {
    return excess_;
  }
  const std::int64_t count = skew_.counts->around(node);
  // One more pod in the one emptiest domain raises the least.
  if (count == least_ && !skew_.too_few_domains && skew_.second_lowest > least_) {
    return excess_ - crowded_domains_;
  }
  return excess_ + (count >= least_ + rule_->constraint.max_skew ? 1 : 0);
}

std::int64_t Skew::excess_around(NodeId node) const {
  const std::int64_t over = skew_.counts->around(node) - least_ - rule_->constraint.max_skew;
  return rule_->scope.nodes.contains(node) ? std::max<std::int64_t>(0, over) : 0;
}

}  // namespace berth::rebalance
