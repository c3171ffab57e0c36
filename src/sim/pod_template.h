#pragma once

#include <optional>

#include "sim/simulated_cluster.h"

/// How a pod stands to the template from which its replacement would be made.
namespace berth {

enum class Drift : std::uint8_t {
  none,      ///< Or the input has no template to tell by.
  mutated,   ///< The template is the same, and a webhook or a resize has changed the pod.
  outdated,  ///< The template has changed since the pod was made.
};

/// The workload whose template is to be the pod's: for a ReplicaSet's pod the Deployment, if the input has that.
/// Null if the input has neither.
const api::Workload* template_holder(const SimulatedCluster& simulated, const api::Meta& pod);

/// The unbound pod that this template gives in place of `pod`, under the same name. A StatefulSet's has yet to be given
/// its claims. Nothing if the input lacks the template, or if the API server would refuse the pod.
std::optional<api::Pod> pod_from_current_template(const SimulatedCluster& simulated, const api::Pod& pod,
                                                  Admission::Webhooks webhooks = Admission::Webhooks::played);

/// The pod that the controller makes in place of `pod`, as admission leaves it. It is like `pod`, unless that is of an
/// earlier template of a StatefulSet or a DaemonSet. Fails if the API server would refuse it, quotas aside.
Result<api::Pod> successor_of(const SimulatedCluster& simulated, const api::Pod& pod);

Drift drift_of(const SimulatedCluster& simulated, const api::Pod& pod);

/// The partition that would let the template reach a StatefulSet's pod. Nothing if it does already.
std::optional<std::int64_t> ordinal_below_partition(const api::Workload& workload, const api::Meta& pod);

/// Follows the controller references of the workloads in the input, for as long as they lead to a kind that berth
/// knows.
WorkloadName top_owner(const SimulatedCluster& simulated, WorkloadName workload);

}  // namespace berth
