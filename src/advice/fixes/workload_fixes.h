#pragma once

#include <optional>

#include "advice/fixes/fixes.h"

/// The fixes that change neither the pod nor a node, and so are no step of the search.
namespace berth {

/// The first few nodes that would take the pod if they had fewer other pods, the nearest misses first.
std::vector<NodeId> nodes_to_make_room_on(const ClusterState& cluster, PodId pod, const Explanation& explanation);

/// For a workload with more replicas than its own anti-affinity has domains for.
std::optional<Fix> fix_by_scaling_down(const SimulatedCluster& simulated, const FixSubjects& cast,
                                       const Explanation& explanation);

/// Moves pods that `rebalance` could move, off the few nodes that lack only a little room. A node is cordoned
/// meanwhile, or the scheduler would put most of them back.
std::optional<Fix> fix_by_moving_pods(SimulatedCluster& simulated, Scheduler& scheduler, const FixSubjects& cast,
                                      const Explanation& explanation);

}  // namespace berth
