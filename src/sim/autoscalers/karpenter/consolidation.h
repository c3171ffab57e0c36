#pragma once

#include "sim/autoscalers/karpenter/provisioner.h"
#include "sim/autoscalers/node_autoscaler.h"

namespace berth::karpenter {

/// The one node or none that Karpenter would put in place of these, or why it would keep them. It changes nothing.
std::expected<std::vector<scaling::Launch>, scaling::Obstacle> cheaper_than(SimulatedCluster& cluster,
                                                                            std::span<const ManagedPool> pools,
                                                                            std::span<const NodeId> nodes);

/// The nodes that it would launch for the pods of one that must go, at any price. Nothing if some pod would have none.
std::optional<std::vector<scaling::Launch>> successors_of(SimulatedCluster& cluster, std::span<const ManagedPool> pools,
                                                          NodeId node);

}  // namespace berth::karpenter
