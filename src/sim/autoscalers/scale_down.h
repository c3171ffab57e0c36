#pragma once

#include "sim/autoscalers/node_autoscaling.h"

/// Taking nodes away. A Transaction can undo all of it.
namespace berth::scaling {

/// The largest share that is requested of the node's CPU, its memory and each of its devices.
double fullness_of(const ClusterState& cluster, NodeId node);

/// Turns the pods that must move off these nodes into their unbound replacements, and returns them.
std::vector<PodId> displace_pods(ClusterState& cluster, std::span<const NodeId> nodes);

/// Has the scheduler place these pods, in no good order, as they would come. Returns those that find no node.
std::vector<PodId> place_all(SimulatedCluster& cluster, std::vector<PodId> pods);
/// The same, with an autoscaler adding nodes for those. The nodes are appended to `added`, if that is given.
std::vector<PodId> place_or_provide(SimulatedCluster& cluster, std::vector<PodId> pods,
                                    std::vector<NodeId>* added = nullptr);

/// Adds the replacements, removes the nodes, and has the scheduler place their pods, the largest first. If one finds no
/// node, nothing is changed. It does not ask whether the pods may be evicted.
std::expected<Removal, Obstacle> vacate(SimulatedCluster& cluster, std::span<const NodeId> nodes,
                                        std::vector<Launch> replacements = {});

/// The same, with place_or_provide(), which is how it goes on a real cluster.
std::expected<Removal, Obstacle> drain_and_remove(SimulatedCluster& cluster, std::span<const NodeId> nodes,
                                                  std::vector<Launch> replacements = {});

/// As drain_and_remove(), unless the nodes that it leads to cost as much as those that go.
std::expected<Removal, Obstacle> swap_if_cheaper(SimulatedCluster& cluster, std::span<const NodeId> nodes,
                                                 std::vector<Launch> replacements);

/// All but those of the control plane, the dearest first, and then the emptiest.
std::vector<NodeId> dearest_first(const SimulatedCluster& cluster);

/// Vacates each of these nodes in turn, and returns those that went. A node stays if its pool or a spread constraint
/// needs it, or if `is_acceptable` is false of the cluster without it.
std::vector<NodeId> thin_out(
    SimulatedCluster& cluster, std::vector<NodeId> nodes,
    const std::function<bool()>& is_acceptable = [] { return true; });

/// How many nodes an answer lets them look at.
inline constexpr std::size_t tries_to_come_to_rest = 1000;

/// Lets the autoscalers remove and replace nodes until they are content, or have looked at `most_tries` nodes.
std::vector<Removal> consolidate(SimulatedCluster& cluster, std::size_t most_tries);

}  // namespace berth::scaling
