#pragma once

#include <span>

#include "advice/sizing/requests.h"
#include "scheduler/scheduler.h"

namespace berth::sizing {

struct Recommendation {
  std::vector<WorkloadAdvice> workloads;
  std::array<Wide, 2> requested_before{};  ///< By all pods, of estimated_resources.
  std::array<Wide, 2> requested_after{};
  std::size_t nodes = 0;
  /// The nodes that are left when all have been removed whose pods the scheduler can place elsewhere.
  std::size_t nodes_needed_before = 0;
  std::size_t nodes_needed_after = 0;
  std::vector<std::string> unused;  ///< Containers with usage, but none that is a number, or that no template has.
  /// Pods that have a node, and with the requests that they need would find none, and get none from an autoscaler.
  /// Their workloads get no change.
  std::vector<std::string> unplaced;
};

/// Gives the pods their new requests. Returns those that this has taken off their nodes, as a rollout would.
std::vector<PodId> roll_out(ClusterState& cluster, const Recommendation& advice);

/// The cluster is left as it was.
Recommendation recommend(SimulatedCluster& simulated, const History& history,
                         std::span<const api::Autoscaler> autoscalers);

}  // namespace berth::sizing
