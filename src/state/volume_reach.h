#pragma once

#include <expected>
#include <string>

#include "state/cluster_state.h"

/// Which nodes can use which volumes.
namespace berth {

/// Whether the node's CSINode says that this in-tree plugin is served by its CSI driver.
bool is_migrated(const ClusterState& cluster, NodeId node, const std::string& in_tree_plugin);

/// The nodes that a bound volume can be used from.
NodeSet nodes_reaching(const ClusterState& cluster, const api::PersistentVolume& volume);

/// For a pod that is assumed on a node: true once all its claims are bound to volumes that the node can use, false
/// while some are still on their way, and the reason if one never will be.
std::expected<bool, std::string> volumes_ready(const ClusterState& cluster, PodId pod, NodeId node);

}  // namespace berth
