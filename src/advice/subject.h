#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sim/simulated_cluster.h"

namespace berth {

/// What a question is about.
using Subject = std::variant<PodId, WorkloadName>;

/// What a user means by "name", "pod/name", "namespace/name" or "deploy/name". Where that could be a pod or a
/// workload, it is the pod. The error offers the nearest name there is.
Result<Subject> find_subject(const SimulatedCluster& simulated, std::string_view name,
                             const std::string& namespace_name);

/// The same, but a name that this namespace lacks may be in any one other.
Result<Subject> find_subject_anywhere(const SimulatedCluster& simulated, std::string_view name,
                                      const std::string& usual_namespace);

/// See scaled_together(). Empty for a workload that is no custom resource.
Result<std::vector<const api::Workload*>> parts_that_scale(const SimulatedCluster& simulated,
                                                           const WorkloadName& workload);

/// Those that are not terminating, sorted.
std::vector<PodId> pods_of(const ClusterState& cluster, const WorkloadName& workload);

/// How many of those are on a node in the input, and not only in a plan.
std::size_t count_running(const ClusterState& cluster, const WorkloadName& workload);

}  // namespace berth
