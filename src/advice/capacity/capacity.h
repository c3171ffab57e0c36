#pragma once

#include <string>
#include <vector>

#include "advice/explain/causes.h"
#include "advice/subject.h"
#include "scheduler/scheduler.h"
#include "sim/autoscalers/node_autoscaler.h"

namespace berth {

/// Where a count stops unless it is told otherwise.
inline constexpr std::size_t most_copies = 1'000'000;

struct Capacity {
  std::string subject;
  std::size_t fits = 0;
  bool is_cut_short = false;                    ///< The count reached its limit with room to spare.
  std::vector<std::size_t> by_node;             ///< Indexed by NodeId, for the nodes that are there already.
  std::vector<scaling::NodeSummary> new_nodes;  ///< That autoscalers add. Their pods are the copies.

  // Why the next copy does not fit:
  std::string message;
  std::string limit;          ///< The reason that ends it on most of the nodes that took a copy.
  std::vector<Cause> causes;  ///< On the nodes that are there already.
  std::vector<scaling::NoScaleUp> unprovided;
};

/// The pod that stands for a workload: unlike its template, it has been through the cluster's webhooks. Requires one.
PodId youngest_of(const ClusterState& cluster, const std::vector<PodId>& pods);

/// That pod or, where it has none, one of its template.
Result<api::Pod> sample_of(const SimulatedCluster& simulated, const WorkloadName& name);

/// Schedules copies of a pod, or of a workload's pods, until one fits nowhere or there are `most`. No copy preempts,
/// and no other pod is placed first. Autoscalers add nodes, but pools with no limit would do so for ever, so the count
/// is cut short once there are many. The cluster is left as it was.
Result<Capacity> find_capacity(SimulatedCluster& simulated, Scheduler& scheduler, const Subject& subject,
                               std::size_t most);

}  // namespace berth
