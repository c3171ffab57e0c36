#pragma once

#include <compare>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/slot_cache.h"
#include "framework/filter_plugin.h"

namespace berth::plugins {

/// The cost of a preemption. The members are in order of importance, and less is better in each.
struct PreemptionCost {
  std::size_t broken_budgets = 0;
  std::int32_t highest_priority = 0;
  std::size_t broken_gangs = 0;
  std::int64_t priority_sum = 0;  ///< Each priority is shifted to be positive, so that more victims never cost less.
  std::size_t victims = 0;
  api::Time running_for = 0;  ///< The negated start of the most important victim.

  auto operator<=>(const PreemptionCost&) const = default;
};

/// Some of one node's pods, the most important first.
using PodInfos = std::vector<const PodInfo*>;

/// Picks the pods to evict from one node: all the candidates go, and then each comes back that can,
/// starting with those that a disruption budget protects, and with the most important. Within a priority the members
/// of gangs come back first, and a gang that would be left with too few goes whole, from every node.
class VictimFinder {
 public:
  /// Leaves the filter results on the node without its candidates. False if the pod does not fit even so.
  static bool clear(FilterResults& results, NodeId node, const PodInfos& candidates);
  /// After clear(), finds the victims.
  void spare(const CycleState& cycle, FilterResults& results, const PodInfos& candidates);
  /// Whether it is plain without that work that they would break no budget, and do no less harm than `other`.
  bool cannot_beat(const CycleState& cycle, const PodInfos& candidates, const PreemptionCost& other);

  /// Takes the victims as given. False if one of them is no longer there, or may not be evicted.
  bool adopt(const CycleState& cycle, const Preemption& preemption, const PodInfos& candidates);

  /// On any node, the most important first.
  [[nodiscard]] const PodInfos& victims() const { return victims_; }
  [[nodiscard]] PreemptionCost harm() const;

 private:
  using Budgets = std::vector<const api::DisruptionBudget*>;

  const Budgets& budgets_of(const Listers& listers, const PodShape& shape);
  bool breaks_budget(const ClusterState& cluster, const PodInfo& pod_info);
  /// True if the pod still fits with this one back on the node.
  static bool try_to_spare(FilterResults& results, const PodInfo& pod_info);
  void spare_gangs_first(const CycleState& cycle, FilterResults& results, const PodInfos& candidates);
  /// Adds the rest of each gang that the victims break, and counts the budgets afresh.
  void complete(const CycleState& cycle);

  SlotCache<std::uint64_t, Budgets> budgets_{16384};
  std::vector<std::pair<const api::DisruptionBudget*, std::int64_t>> allowances_;
  PodInfos unprotected_;
  PodInfos victims_;
  std::size_t broken_budgets_ = 0;
  std::size_t broken_gangs_ = 0;
};

}  // namespace berth::plugins
