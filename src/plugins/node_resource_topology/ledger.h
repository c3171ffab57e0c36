#pragma once

#include <span>

#include "plugins/node_resource_topology/admission.h"
#include "plugins/node_resource_topology/reports.h"

namespace berth::plugins::numa {

/// A node's zones as they will be once its kubelet has admitted the pods that the report does not show yet.
/// The pods that are `gone` are imagined off the node, and the ones that are `coming` on it.
Zones reckon(const ClusterState& cluster, NodeId node, const TopologyReport& report, std::span<const PodId> gone = {},
             std::span<const PodId> coming = {});

}  // namespace berth::plugins::numa
