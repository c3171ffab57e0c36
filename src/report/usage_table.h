#pragma once

#include "cluster/cluster_state.h"
#include "report/table.h"

namespace berth {

/// How full the nodes are, by requests: one row a node in a small cluster, and in a large one a row a zone, with the
/// nodes counted by fullness. `arrivals` has the number of new pods on each node.
void write_usage(const Page& page, const ClusterState& cluster, std::span<const std::size_t> arrivals);

/// "-" for a node without one.
std::string zone_of(const ClusterState& cluster, NodeId node);

}  // namespace berth
