#pragma once

#include "report/table.h"
#include "state/cluster_state.h"

namespace berth::report {

/// How full the nodes are, by requests: one row a node in a small cluster, and in a large one a row a zone, with the
/// nodes counted by fullness. `arrivals` has the number of new pods on each node.
void write_usage(const Page& page, const ClusterState& cluster, std::span<const std::size_t> arrivals);

/// CPU and memory, and the first few extended resources that some pod asks for.
std::vector<ResourceId> resources_in_use(const ClusterState& cluster);

/// "-" for a node without one.
std::string zone_of(const ClusterState& cluster, NodeId node);

}  // namespace berth::report
