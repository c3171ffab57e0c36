#pragma once

#include "cluster/domain_counts.h"
#include "engine/normaliser.h"
#include "plugins/pod_topology_spread/rules.h"

namespace berth::plugins {

/// Prefers the nodes whose domains hold the fewest of the pods that the soft constraints select.
class SpreadScorer : public Scorer {
 public:
  explicit SpreadScorer(SpreadRuleBook& book) : book_(book) {}

  [[nodiscard]] Leaning leaning() const override {
    return book_.has_defaults() ? Leaning::spreads_siblings : Leaning::none;
  }
  Scores score(const Cycle& cycle, const NodeSet& feasible) override;

 private:
  void add_by_host(const Cycle& cycle, const SpreadRule& rule, std::span<double> crowding);
  void add_by_domain(const Cycle& cycle, const SpreadRules& rules, const SpreadRule& rule, std::span<double> crowding);

  SpreadRuleBook& book_;
  NodeSet scored_;
  NodeSet scratch_;
  DomainCounts counts_;
  Normaliser normaliser_;
};

}  // namespace berth::plugins
