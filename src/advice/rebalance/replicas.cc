#include "advice/rebalance/replicas.h"

#include "sim/pod_template.h"

namespace berth::rebalance {

Replicas::Replicas(const SimulatedCluster& simulated, Surge surge)
    : simulated_(simulated), surge_(surge), surge_filter_(simulated) {
  const ClusterState& cluster = simulated.state();
  for (const PodId id : cluster.all_pods()) {
    const PodRecord& record = cluster.pod(id);
    const api::Pod& pod = record.object;
    if (pod.meta.terminating) {
      continue;
    }
    // One with no node's name is there only in the plan.
    const bool is_on_ready_node = !pod.node_name.empty() && record.node &&
                                  cluster.nodes().present().contains(*record.node) &&
                                  cluster.nodes()[*record.node].is_ready != false;
    Counts& counts = counts_[workload_of(pod.meta)];
    ++counts.pods;
    counts.ready += is_on_ready_node && !pod.status.unready && pod.status.running_since != api::not_yet ? 1 : 0;
  }
}

Replicas::Counts Replicas::counts_of(PodId id) const {
  const Counts* counts = find_in(counts_, workload_of(simulated_.state().pod(id).object.meta));
  return counts != nullptr ? *counts : Counts();
}

bool Replicas::needs_surge(PodId id) const {
  return surge_ == Surge::always || (surge_ == Surge::when_needed && counts_of(id).ready < 2);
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
  const Counts counts = counts_of(id);
  if (!needs_surge(id)) {
    return counts.ready < 2 ? std::optional<std::string>("it is its workload's only Ready replica") : std::nullopt;
  }
  return surge_filter_.reason(id, counts.ready, counts.pods).transform([&](const std::string& reason) {
    return fmt::format("{}its replacement cannot start first: {}",
                       counts.ready < 2 ? "it is its workload's only Ready replica, and " : "", reason);
  });
}

}  // namespace berth::rebalance
