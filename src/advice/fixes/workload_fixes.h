#pragma once

#include <optional>

#include "advice/fixes/fixes.h"

/// The fixes that change neither the pod nor a node, and so are no step of the search.
namespace berth {

/// Whether some node would take the pod, if it had fewer other pods.
bool has_nodes_of_its_own(const ClusterState& cluster, PodId pod, const Explanation& explanation);

/// For a workload with more replicas than its own anti-affinity has domains for.
std::optional<Fix> fix_by_scaling_down(const SimulatedCluster& simulated, const FixSubjects& cast,
                                       const Explanation& explanation);

/// Moves pods that `rebalance` could move, off the few nodes that lack only a little room. A node is cordoned
/// meanwhile, or the scheduler would put most of them back.
std::optional<Fix> fix_by_moving_pods(SimulatedCluster& simulated, Scheduler& scheduler, const FixSubjects& cast,
                                      const Explanation& explanation);

}  // namespace berth
