#pragma once

#include <deque>
#include <map>
#include <vector>

#include "sim/workload_name.h"
#include "state/topology_spread.h"

namespace berth::rebalance {

/// A spread constraint that one or more placed pods have.
struct SpreadRule {
  api::SpreadConstraint constraint;
  SpreadScope scope;
  WorkloadName workload;
};

/// They are valid until a node changes.
class SpreadRules {
 public:
  SpreadRules(const ClusterState& cluster, bool with_soft);

  [[nodiscard]] const std::deque<SpreadRule>& all() const { return rules_; }
  /// Those that count pods of this shape, whether or not it has them itself.
  [[nodiscard]] std::vector<const SpreadRule*> counting(const PodShape& shape) const;

 private:
  std::deque<SpreadRule> rules_;
  std::map<const SelectorCounts*, std::vector<const SpreadRule*>> by_selector_counts_;
};

/// How far a rule is from being kept, at one moment.
class Skew {
 public:
  Skew(const ClusterState& cluster, const SpreadRule& rule);

  /// The pods by which domains are past maxSkew. Zero if the rule is kept.
  [[nodiscard]] std::int64_t excess() const { return excess_; }
  /// The same with one more pod on this node.
  [[nodiscard]] std::int64_t excess_with(NodeId node) const;
  /// The part of it that is in this node's domain.
  [[nodiscard]] std::int64_t excess_around(NodeId node) const;

 private:
  const SpreadRule* rule_;
  SpreadSkew skew_;
  std::int64_t least_ = 0;
  std::int64_t crowded_domains_ = 0;
  std::int64_t excess_ = 0;
};

}  // namespace berth::rebalance
