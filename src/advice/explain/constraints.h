#pragma once

#include <functional>
#include <vector>

#include "advice/explain/conflict.h"

namespace berth {

struct DroppableConstraint {
  PodConstraint constraint;
  std::function<void(api::PodSpec&)> drop;
  bool draws_repulsion = false;  ///< The anti-affinity of other pods counts only while one of these is kept.
};

/// All that the pod asks of its node. That of the kind `taints` lacks its `failed_by`.
std::vector<DroppableConstraint> constraints_of(const ClusterState& cluster, const PodShape& pod);

/// The `failed_by` of that, for nodes that all have some taint which is not tolerated.
std::string words_on_taints(const ClusterState& cluster, const NodeSet& nodes, const api::Tolerations& tolerations);

}  // namespace berth
