#pragma once

#include <memory>
#include <vector>

#include "base/slot_cache.h"
#include "framework/plugin.h"

namespace berth::plugins {

/// A spread constraint as it applies to one shape.
struct SpreadRule {
  api::SpreadConstraint constraint;  ///< Its selector is final: the default one, or with matchLabelKeys folded in.
  std::shared_ptr<const SelectorCounts>
      selector_counts;  ///< Null where the selector is missing or empty, which both count no pod.
  bool selects_self = false;
};

struct SpreadRules {
  std::vector<SpreadRule> hard;
  std::vector<SpreadRule> soft;
  /// The built-in defaults also score nodes that lack a label; any other constraints leave such nodes out.
  bool are_built_in = false;
};

/// Finds the rules of each shape, and remembers them.
class SpreadRuleCache {
 public:
  SpreadRuleCache(api::SpreadConstraints defaults, bool are_built_in)
      : defaults_(std::move(defaults)), are_built_in_(are_built_in) {}

  [[nodiscard]] bool has_defaults() const { return !defaults_.empty(); }
  /// Valid until the next call for another shape.
  const SpreadRules& rules_of(const CycleState& cycle);

 private:
  api::SpreadConstraints defaults_;
  bool are_built_in_;
  SlotCache<std::uint64_t, SpreadRules> cache_{8192};
};

/// Removes from `nodes` those that lack the topology key of any rule.
void keep_labelled(const CycleState& cycle, const std::vector<SpreadRule>& rules, NodeSet& nodes);

}  // namespace berth::plugins
