#pragma once

#include "framework/class_scores.h"
#include "plugins/pod_topology_spread/rules.h"

namespace berth::plugins {

/// Prefers the nodes whose domains hold the fewest of the pods that the soft constraints select.
class SpreadScorer : public ScorePlugin {
 public:
  explicit SpreadScorer(SpreadRuleCache& cache) : rule_cache_(cache) {}

  [[nodiscard]] ScoringStrategy scoring_strategy() const override {
    return rule_cache_.has_defaults() ? ScoringStrategy::spreads_siblings : ScoringStrategy::none;
  }
  Scores score(const CycleState& cycle, const NodeSet& feasible) override;

 private:
  void add_by_host(const CycleState& cycle, const SpreadRule& rule);
  void add_by_domain(const CycleState& cycle, const SpreadRules& rules, const SpreadRule& rule);

  SpreadRuleCache& rule_cache_;
  NodeSet scored_;
  NodeSet counted_;
  DomainCounter by_host_;
  DomainCounter by_domain_;
  ClassScores crowding_;
};

}  // namespace berth::plugins
