#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "advice/plan/scenario.h"
#include "advice/spread_counts.h"
#include "scheduler/scheduler.h"
#include "sim/simulated_cluster.h"

namespace berth {

struct Placement {
  PodId pod;
  std::vector<std::string> victims;    ///< The running pods that were evicted for it, as "namespace/name".
  bool has_victims_elsewhere = false;  ///< A gang went whole, from other nodes too.
};

struct Pending {
  PodId pod;
  std::string message;
  std::string no_preemption;
};

/// The pod of a hook, which was placed, and has run and gone.
struct CompletedPod {
  WorkloadName workload;
  std::string pod;
  NodeId node;
  std::vector<std::string> victims;
};

/// How the change to a workload's template ends.
struct Rollout {
  WorkloadName workload;
  std::size_t updated = 0;
  std::size_t outdated = 0;
  bool is_stuck = false;
  std::vector<SpreadCounts> skewed;  ///< Its constraints that end past their maxSkew, once the old pods are gone.
};

/// Its ids refer to the cluster as the plan left it. It says nothing of the pods of other schedulers.
struct Plan {
  std::vector<Placement> placed;  ///< In the order placed.
  std::vector<Pending> pending;   ///< In queue order, each with its verdict on the final state.
  std::vector<CompletedPod> completed;
  Shortfalls shortfalls;
  std::vector<std::string> deleted;  ///< By controllers, in scaling down or rolling out.
  std::vector<Rollout> rollouts;
  ScenarioResult scenario_result;

  /// Of the placed pods and of the hooks.
  [[nodiscard]] std::vector<std::string> victims() const;
  [[nodiscard]] std::size_t pods_placed() const { return placed.size() + completed.size(); }
  /// Drops all that is about other namespaces.
  void narrow_to(const std::string& namespace_name, const ClusterState& cluster);
  /// Whether every pod that should run does.
  [[nodiscard]] bool is_complete() const {
    return pending.empty() && shortfalls.empty() && scenario_result.is_harmless() &&
           std::ranges::none_of(rollouts, &Rollout::is_stuck);
  }
};

/// Told now and then how many pods are placed, and how many are still queued.
using Progress = std::function<void(std::size_t placed, std::size_t queued)>;

/// Schedules every unbound pod, and retries the Pending ones with the nodes that autoscalers add for them, until
/// nothing more can be placed. A `scenario` that has begun is played to its end meanwhile.
Plan make_plan(SimulatedCluster& cluster, Scenario* scenario = nullptr, const Progress& progress = {});

}  // namespace berth
