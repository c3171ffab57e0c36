#pragma once

#include <string>
#include <vector>

#include "scheduler/scheduler.h"

namespace berth {

/// For an unplaced pod that fits nowhere: the fewest of its own constraints, in words, that no node meets together.
/// Each subset is put to the scheduler as a pod that has no other constraint. Empty if even a pod with none would not
/// fit. Past some thousands of subsets the answer is one from which nothing can be dropped, and may not be the
/// smallest.
std::vector<std::string> find_conflict(ClusterState& cluster, Scheduler& scheduler, PodId pod);

/// "required anti-affinity to app=web by kubernetes.io/hostname".
std::string describe(const api::PodTerm& term);
std::string describe(const api::SpreadConstraint& constraint);

}  // namespace berth
