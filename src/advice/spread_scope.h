#pragma once

#include <memory>

#include "cluster/cluster_state.h"

namespace berth {

/// What one of a pod's spread constraints counts.
struct SpreadScope {
  SpreadScope(const ClusterState& cluster, const PodShape& pod, const api::SpreadConstraint& constraint);

  NodeSet nodes;
  std::shared_ptr<const Tally> pods;  ///< Null if it selects none.

  bool operator==(const SpreadScope&) const = default;
};

}  // namespace berth
