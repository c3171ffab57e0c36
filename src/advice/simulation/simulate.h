#pragma once

#include <functional>
#include <span>

#include "advice/simulation/load.h"
#include "api/autoscaler.h"
#include "scheduler/scheduler.h"
#include "sim/autoscalers/node_autoscaler.h"
#include "sim/simulated_cluster.h"

namespace berth::simulation {

/// The clock's step, which is the HorizontalPodAutoscaler controller's period.
inline constexpr Second tick = 15;

/// One value over time, at one point for each step of the Outcome.
using Series = std::vector<double>;

struct WorkloadOutcome {
  WorkloadName workload;
  std::int64_t least_replicas = 0;
  std::int64_t most_replicas = 0;
  std::size_t scalings = 0;
  std::size_t evictions = 0;  ///< By the vertical autoscaler, by draining and by preemption.
  Second pending_time = 0;    ///< Summed over its pods.
  Second longest_pending = 0;
  double offered = 0;  ///< Its load, times seconds.
  double unserved = 0;
  Second short_time = 0;  ///< For which some of it was not served.

  // The most in each step, except that `ready` is the least and `load` and `unserved_load` are means.
  Series replicas;
  Series ready;
  Series cpu_request;  ///< Of all its pods, in CPUs.
  Series load;
  Series unserved_load;
  Series peak_load;
  Series peak_unserved;
};

struct Outcome {
  Second duration = 0;
  Second step = 0;
  std::vector<WorkloadOutcome> workloads;
  std::size_t least_nodes = SIZE_MAX;
  std::size_t most_nodes = 0;
  std::size_t nodes_added = 0;
  std::size_t nodes_removed = 0;
  double node_hours = 0;
  std::optional<double> cost;  ///< Missing where there are no prices.
  Second pending_time = 0;     ///< Of all pods.
  std::size_t pending_at_end = 0;
  std::vector<scaling::NoScaleUp> unprovided;  ///< For those.

  Series nodes;  ///< The most in each step, as are the next.
  Series pending;
  Series price_per_hour;
};

/// Plays the load against the cluster as it is, and leaves that as it ends up. The pods that can be placed must have
/// been, and are taken to be Ready.
Result<Outcome> simulate(SimulatedCluster& simulated, const Load& load, std::span<const api::Autoscaler> autoscalers,
                         const std::function<void(std::size_t done, std::size_t total)>& progress = {});

}  // namespace berth::simulation
