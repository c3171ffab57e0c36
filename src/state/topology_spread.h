#pragma once

#include <memory>

#include "state/cluster_state.h"
#include "state/domain_levels.h"

/// The one way in which spread constraints are counted, by the filter and by all advice.
namespace berth {

/// The pods that a constraint of this pod's selects. Null where the selector is missing or empty, which both count
/// none.
std::shared_ptr<const SelectorCounts> spread_pods(const ClusterState& cluster, const PodShape& pod,
                                                  const std::optional<api::Selector>& selector);

/// What one of a pod's spread constraints counts.
struct SpreadScope {
  SpreadScope(const ClusterState& cluster, const PodShape& pod, const api::SpreadConstraint& constraint);

  NodeSet nodes;
  std::shared_ptr<const SelectorCounts> pods;  ///< Null if it selects none.

  bool operator==(const SpreadScope&) const = default;
};

/// How a constraint's pods lie over its domains.
struct SpreadSkew {
  enum class Use : std::uint8_t {
    kept,      ///< It outlasts changes to pods, and does not show them.
    in_cycle,  ///< It is read only until the state changes.
  };

  /// Counts the `pods`, which may be null, on these nodes.
  void count(const NodeTable& table, const api::SpreadConstraint& constraint, const SelectorCounts* pods,
             const NodeSet& nodes, Use use = Use::kept);

  DomainCounter counts;
  std::int64_t lowest = 0;
  std::int64_t second_lowest = 0;  ///< The same as `lowest` if two domains have that.
  bool too_few_domains = false;    ///< For minDomains. The lowest then counts as zero.
};

}  // namespace berth
