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
      std::vector<const SpreadRule*>& alike = by_tally_[scope.pods.get()];
      const auto is_same = [&](const SpreadRule* rule) {
        return rule->constraint == constraint && rule->scope == scope;
      };
      if (std::ranges::none_of(alike, is_same)) {
        const std::size_t domains = cluster.nodes().topology(constraint.topology_key).domains_among(scope.nodes);
        rules_.push_back({.constraint = constraint,
                          .scope = std::move(scope),
                          .domains = domains,
                          .workload = workload_of(pod.object.meta)});
        alike.push_back(&rules_.back());
      }
    }
  }
}

std::vector<const SpreadRule*> SpreadRules::counting(const PodShape& shape) const {
  std::vector<const SpreadRule*> found;
  for (const Tally* tally : shape.selected_by) {
    if (const auto* rules = find_in(by_tally_, tally)) {
      found.insert(found.end(), rules->begin(), rules->end());
    }
  }
  return found;
}

Skew::Skew(const ClusterState& cluster, const SpreadRule& rule) : rule_(&rule) {
  counts_.reset(cluster.nodes().topology(rule.constraint.topology_key));
  counts_.add_live(rule.scope.pods->pods, rule.scope.nodes);
  const std::vector<Domain>& occupied = counts_.occupied();
  const auto count_of = [&](Domain domain) { return counts_.in(domain); };
  if (std::cmp_greater_equal(rule.domains, rule.constraint.min_domains)) {
    const std::size_t vacant = rule.domains - occupied.size();
    least_ = vacant > 0 || occupied.empty() ? 0 : count_of(std::ranges::min(occupied, {}, count_of));
    has_one_least_ = vacant > 0 ? vacant == 1 : std::ranges::count(occupied, least_, count_of) == 1;
  }
  for (const Domain domain : occupied) {
    if (const std::int64_t over = count_of(domain) - least_ - rule.constraint.max_skew; over > 0) {
      excess_ += over;
      ++crowded_domains_;
    }
  }
}

std::int64_t Skew::excess_with(NodeId node) const {
  if (!rule_->scope.nodes.contains(node)) {
    return excess_;
  }
  const std::int64_t count = counts_.around(node);
  if (count == least_ && has_one_least_) {
    return excess_ - crowded_domains_;
  }
  return excess_ + (count >= least_ + rule_->constraint.max_skew ? 1 : 0);
}

std::int64_t Skew::excess_around(NodeId node) const {
  const std::int64_t over = counts_.around(node) - least_ - rule_->constraint.max_skew;
  return rule_->scope.nodes.contains(node) ? std::max<std::int64_t>(0, over) : 0;
}

}  // namespace berth::rebalance
