#include "advice/rebalance/replicas.h"

#include "sim/pod_template.h"

namespace berth::rebalance {

Replicas::Replicas(const SimulatedCluster& simulated) : simulated_(simulated) {
  const ClusterState& cluster = simulated.state();
  for (const NodeId node : cluster.nodes().present()) {
    if (cluster.nodes()[node].is_ready == false) {
      continue;
    }
    for (const PodId id : cluster.pods_on(node)) {
      // One with no node's name is there only in the plan.
      if (const api::Pod& pod = cluster.pod(id).object; !pod.node_name.empty() && !pod.meta.terminating &&
                                                        !pod.status.unready &&
                                                        pod.status.running_since != api::not_yet) {
        ++ready_[workload_of(pod.meta)];
      }
    }
  }
}

std::optional<std::string> Replicas::risk_of_evicting(PodId id) const {
  const PodRecord& pod = simulated_.state().pod(id);
  const auto [known, is_new] = has_drifted_.try_emplace(pod.shape->serial);
  if (is_new) {
    known->second = drift_of(simulated_, pod.object) != Drift::none;
  }
  if (known->second) {
    return "it differs from its controller's template, so its replacement would be another pod";
  }
  if (const std::size_t* ready = find_in(ready_, workload_of(pod.object.meta)); ready == nullptr || *ready < 2) {
    return "it is its workload's only Ready replica";
  }
  return std::nullopt;
}

}  // namespace berth::rebalance
