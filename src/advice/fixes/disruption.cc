#include "advice/fixes/disruption.h"

#include <fmt/format.h>

#include "advice/subject.h"
#include "base/text.h"
#include "sim/pod_template.h"

namespace berth {
namespace {

std::string disruption_by_restart(const api::Workload* job, std::size_t running) {
  if (running > 0) {
    return fmt::format("This deletes the Job's {}.", counted(running, "running pod"));
  }
  if (job != nullptr && job->run.succeeded_pods > 0) {
    return fmt::format("This runs the Job's {} again.",
                       counted(static_cast<std::size_t>(job->run.succeeded_pods), "finished pod"));
  }
  return "";
}

std::string disruption_by_rollout(const api::Workload& workload, const api::Meta& pod, std::size_t running) {
  if (running == 0) {
    return "";
  }
  if (ordinal_below_partition(workload, pod)) {
    return "This lowers the partition, which replaces the running pods above it that it has held back.";
  }
  const bool is_deployment = workload.kind == api::WorkloadKind::deployment;
  const std::int64_t wanted = is_deployment ? workload.replicas : static_cast<std::int64_t>(running) + 1;
  if (workload.strategy == api::UpdateStrategy::recreate ||
      (workload.strategy == api::UpdateStrategy::rolling && workload.max_unavailable.rounded_down(wanted) >= wanted)) {
    return fmt::format("Its update strategy deletes its {} before any new pod is Ready.",
                       counted(running, "running pod"));
  }
  return "";
}

}  // namespace

std::string disruption_by(const Fix& fix, const SimulatedCluster& simulated, const FixSubjects& cast) {
  const ClusterState& cluster = simulated.state();
  const api::Meta& meta = cluster.pod(cast.pod).object.meta;
  for (const Move& move : fix.moves) {
    if (std::holds_alternative<action::DeletePod>(move.action)) {
      return "That pod is running, and any replacement has to find another place.";
    }
    if (std::holds_alternative<action::RenewClaim>(move.action)) {
      return "The pod starts with an empty volume. If the node may come back, wait for it.";
    }
    if (std::holds_alternative<action::GiveWay>(move.action) && !meta.owner->ties_to_node() &&
        count_running(cluster, workload_of(meta)) == 1) {
      return "This deletes its only running pod before the new one starts.";
    }
    if (const auto* giving = std::get_if<action::GiveWay>(&move.action); giving != nullptr && giving->edit) {
      return "The old pods' anti-affinity blocks the new ones, so one of them stops first. Mind any quorum.";
    }
  }
  if (!fix.edits_pod() && !fix.renews_pods()) {
    return "";
  }
  const WorkloadName target = edit_target(simulated, cast.pod, fix);
  const api::Workload* workload = simulated.manifests().find_workload(target);
  const std::size_t running = count_running(cluster, target) + cast.displaced;
  if (target.owner.kind == api::WorkloadKind::job) {
    return disruption_by_restart(workload, running);
  }
  if (cast.displaced > 0 && (target.owner.kind == api::WorkloadKind::stateful_set ||
                             (fix.renews_pods() && target.owner.kind != api::WorkloadKind::deployment))) {
    return fmt::format("This deletes {}, which only the what-if has made Pending.",
                       counted(cast.displaced, "running pod"));
  }
  // Renewing alone starts no rollout, unless something holds that back.
  const bool rolls = workload != nullptr && (fix.edits_pod() || workload->paused || workload->partition > 0);
  return rolls ? disruption_by_rollout(*workload, meta, running) : "";
}

}  // namespace berth
