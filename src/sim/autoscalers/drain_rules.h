#pragma once

#include "sim/autoscalers/node_autoscaler.h"

namespace berth::scaling {

/// What keeps a node from being drained. Whoever drains, a disruption budget does, and so does a pod whose replacement
/// berth cannot judge.
struct DrainRules {
  bool by_karpenter = false;           ///< do-not-disrupt, on the node or on a pod.
  bool by_cluster_autoscaler = false;  ///< Its annotations, local storage, and pods that it takes to be unreplicated.
  bool spares_bare_pods = true;
};

/// A person who drains a node respects every annotation.
inline constexpr DrainRules by_hand{.by_karpenter = true, .by_cluster_autoscaler = true};

std::vector<Obstacle> drain_obstacles(SimulatedCluster& cluster, NodeId node, const DrainRules& rules);

}  // namespace berth::scaling
