#pragma once

#include <span>

#include "advice/sizing/history.h"
#include "api/autoscaler.h"
#include "engine/scheduler.h"

namespace berth::sizing {

struct ContainerAdvice {
  api::Container before;
  api::Container after;
  std::array<std::optional<Estimate>, 2> estimates;  ///< By estimated_resources.
  double days = 0;
};

struct WorkloadAdvice {
  WorkloadName workload;
  std::size_t pods = 0;
  std::vector<ContainerAdvice> containers;
  std::vector<std::string> notes;
};

struct Recommendation {
  std::vector<WorkloadAdvice> workloads;
  std::array<Wide, 2> requested_before{};  ///< By all pods, of estimated_resources.
  std::array<Wide, 2> requested_after{};
  std::size_t nodes = 0;
  /// The nodes that are left when all have been removed whose pods the engine can place elsewhere.
  std::size_t nodes_needed_before = 0;
  std::size_t nodes_needed_after = 0;
  std::vector<std::string> unused;    ///< Containers with usage, but none that is a number, or that no template has.
  std::vector<std::string> unplaced;  ///< Pods that have a node, and with their new requests would find none.
};

/// The cluster is left as it was.
Recommendation recommend(OfflineCluster& offline, Scheduler& scheduler, const History& history,
                         std::span<const api::Autoscaler> autoscalers);

}  // namespace berth::sizing
