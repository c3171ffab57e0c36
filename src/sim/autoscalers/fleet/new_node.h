#pragma once

#include "sim/autoscalers/fleet/node_pool.h"
#include "sim/simulated_cluster.h"

namespace berth::scaling {

using DaemonPods = std::map<WorkloadName, api::Pod>;

/// One pod of each DaemonSet that has any.
DaemonPods daemon_pods_in(const ClusterState& cluster);

/// A pod of each DaemonSet, for any node that it selects.
std::vector<api::Pod> daemons_of(const SimulatedCluster& simulated, const DaemonPods& earlier);

/// Adds a node that is like its siblings: it has their CSI drivers and their static pods, and those of `daemons` that
/// select it.
NodeId start_node(ClusterState& cluster, const std::string& name, const Offer& offer, const NodePool& pool,
                  std::span<const api::Pod> daemons);

}  // namespace berth::scaling
