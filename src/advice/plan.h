#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/scheduler.h"
#include "workloads/offline_cluster.h"

namespace berth {

struct Placement {
  PodId pod;
  std::vector<std::string> victims;  ///< The running pods that were evicted for it, as "namespace/name".
};

struct Pending {
  PodId pod;
  std::string message;
  std::string no_preemption;
};

/// Pods that a controller will not make until others are placed.
struct Unmade {
  std::string namespace_name;
  api::Owner workload;
  std::size_t count;
};

/// Its ids refer to the cluster as the plan left it.
struct Plan {
  std::vector<Placement> placed;  ///< In the order placed.
  std::vector<Pending> pending;   ///< In queue order, each with its verdict on the final state.
  std::vector<Unmade> unmade;
  std::vector<std::string> deleted;  ///< By controllers, in scaling down or rolling out.
};

/// Told now and then how many pods are placed, and how many are still queued.
using Progress = std::function<void(std::size_t placed, std::size_t queued)>;

/// Schedules every unbound pod, and retries the Pending ones until nothing more can be placed.
Plan make_plan(OfflineCluster& cluster, Scheduler& scheduler, const Progress& progress = {});

}  // namespace berth
