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
  /// Pods that have a node, and with the requests that they need would find none. Their workloads get no change.
  std::vector<std::string> unplaced;
};

/// The cluster is left as it was.
Recommendation recommend(SimulatedCluster& simulated, Scheduler& scheduler, const History& history,
                         std::span<const api::Autoscaler> autoscalers);

}  // namespace berth::sizing
