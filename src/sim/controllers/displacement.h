#pragma once

#include <cstdint>
#include <string>

#include "state/cluster_state.h"

/// What the controllers do as nodes come and go. A Transaction can undo all of it.
namespace berth {

/// What becomes of a pod that has to leave its node.
enum class EvictionOutcome : std::uint8_t {
  replaced,   ///< Its controller makes another.
  lost,       ///< It has no controller.
  tied,       ///< It is a DaemonSet's or a static pod, and has no meaning on any other node.
  departing,  ///< It is terminating already.
};

EvictionOutcome eviction_outcome_of(const api::Meta& pod);

/// The node affinity by which a DaemonSet ties a pod to its node.
inline api::NodeTerm only_on(const std::string& node) {
  return {.name = api::Selector(api::Labels{{"metadata.name", node}})};
}

/// The node that a DaemonSet's pod is on or is meant for.
std::optional<NodeId> node_of_daemon(const ClusterState& cluster, PodId pod);

/// Turns a pod into the unbound one that its controller makes in its place. It keeps its name and id.
void replace_pod(ClusterState& cluster, PodId pod, api::Pod successor);
/// With one of the same spec.
void replace_pod(ClusterState& cluster, PodId pod);

/// An unbound pod with no past, of the same spec, labels and owner.
api::Pod fresh_copy(api::Pod pod, std::string name);

/// A pod of another name that holds the same room on the same node, and no claims.
api::Pod stand_in_for(const ClusterState& cluster, PodId pod);

/// "NODE-copy-NUMBER", or the next such name that is free.
std::string name_for_copy(const ClusterState& cluster, const std::string& node, std::int64_t number = 1);

/// Adds a node as a node pool would bring one beside `model`: uncordoned, healthy, with no images, and running the
/// model's DaemonSet and static pods.
NodeId copy_node(ClusterState& cluster, NodeId model, const std::string& name);

}  // namespace berth
