#include "advice/upgrade/version_change.h"

#include <algorithm>
#include <map>

#include "sim/controllers/displacement.h"

namespace berth::upgrade {
namespace {

struct Prospect {
  std::vector<std::string> best;
  std::string refusal;
};

/// For the pod or, if it has a node, for the one that would be made in its place.
Prospect prospect_of(SimulatedCluster& cluster, PodId pod) {
  ClusterState& state = cluster.state();
  const Transaction undone(state.journal());
  if (state.pod(pod).node) {
    replace_pod(state, pod);
  }
  Prospect prospect;
  for (const FeasibleNodes nodes = cluster.scheduler().prospects(pod); const NodeId node : nodes.best) {
    prospect.best.push_back(state.nodes().name(node));
  }
  std::ranges::sort(prospect.best);
  prospect.refusal = prospect.best.empty() ? cluster.scheduler().decide(pod).message : "";
  return prospect;
}

}  // namespace

bool VersionChange::is_harmless() const {
  return removed_apis.empty() && skewed_kubelets.empty() && refused_settings.empty() &&
         std::ranges::none_of(placements, [](const PlacementChange& one) { return one.after.empty(); });
}

std::vector<SkewedKubelet> find_skewed_kubelets(const ClusterState& cluster, api::KubeVersion api_server) {
  std::vector<SkewedKubelet> skewed;
  for (const NodeId node : cluster.nodes().present()) {
    if (const std::optional<api::KubeVersion> version = cluster.nodes()[node].kubelet_version;
        version && !api_server.supports_kubelet(*version)) {
      skewed.push_back({.node = cluster.nodes().name(node), .version = *version});
    }
  }
  std::ranges::sort(skewed, {}, &SkewedKubelet::node);
  return skewed;
}

std::vector<PlacementChange> compare_placements(SimulatedCluster& before, SimulatedCluster& after) {
  std::map<WorkloadName, PodId> samples;
  for (const PodId pod : before.state().all_pods()) {
    const PodRecord& record = before.state().pod(pod);
    if (const api::Meta& meta = record.object.meta; !meta.terminating && !meta.owner->is_node()) {
      // A pod that has no node yet may be of a newer template.
      PodId& sample = samples.try_emplace(workload_of(meta), pod).first->second;
      sample = record.node ? sample : pod;
    }
  }
  std::vector<PlacementChange> changes;
  for (const auto& [workload, pod] : samples) {
    const std::optional<PodId> same = after.state().find_pod(before.state().pod(pod).object.meta.key());
    if (!same) {
      continue;
    }
    Prospect now = prospect_of(before, pod);
    if (Prospect then = prospect_of(after, *same); then.best != now.best) {
      changes.push_back({.workload = workload,
                         .before = std::move(now.best),
                         .after = std::move(then.best),
                         .refusal = std::move(then.refusal)});
    }
  }
  return changes;
}

}  // namespace berth::upgrade
