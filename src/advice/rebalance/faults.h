#pragma once

#include "advice/rebalance/descheduler_policy.h"
#include "scheduler/scheduler.h"

/// Rules that a pod breaks by being where it is. The scheduler checks them once, and the cluster changes afterwards.
namespace berth::rebalance {

/// A taint of the node that the strategy minds, and the pod does not tolerate. Null if there is none.
const api::Taint* offending_taint(const api::Node& node, const api::PodSpec& pod, const Strategy& strategy);

/// What is wrong with a placed pod, by a strategy for taints, node affinity or pod affinity. It changes nothing.
std::optional<std::string> fault_of(ClusterState& cluster, Scheduler& scheduler, PodId id, const Strategy& strategy);

/// Where a placed pod could go without leaving behind one that requires it nearby. It changes nothing.
NodeSet leash_of(ClusterState& cluster, Scheduler& scheduler, PodId id);

}  // namespace berth::rebalance
