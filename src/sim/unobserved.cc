#include "sim/unobserved.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/string_map.h"
#include "sim/autoscalers/bounds.h"
#include "sim/kueue/objects.h"
#include "sim/manifests.h"

namespace berth {
namespace {

using ReplicaSets = std::vector<const api::Workload*>;

/// A Deployment's controller makes a ReplicaSet for each template, and outside a rollout gives it all the replicas.
bool is_ahead_of(const api::Workload& deployment, const ReplicaSets& sets) {
  const auto is_current = [&](const api::Workload* set) { return is_same_template(set->pod, deployment.pod); };
  if (std::ranges::none_of(sets, is_current)) {
    return !deployment.paused;
  }
  std::int64_t replicas = 0;
  for (const api::Workload* set : sets) {
    replicas += set->replicas;
  }
  const auto is_active = [](const api::Workload* set) { return set->replicas > 0; };
  const auto is_being_replaced = [&](const api::Workload* set) { return is_active(set) && !is_current(set); };
  return replicas != deployment.replicas && std::ranges::count_if(sets, is_active) <= 1 &&
         std::ranges::none_of(sets, is_being_replaced);
}

}  // namespace

void apply_unobserved_specs(api::Input& input) {
  std::map<WorkloadName, ReplicaSets> replica_sets;
  std::set<WorkloadName> applied;
  std::set<WorkloadName> deployments;
  bool has_queues = false;
  for (const api::Manifest& manifest : input.manifests) {
    const auto* workload = std::get_if<api::Workload>(&manifest.object);
    has_queues = has_queues || api::get_custom<kueue::LocalQueue>(manifest.object) != nullptr;
    if (workload != nullptr && workload->kind == api::WorkloadKind::deployment) {
      deployments.insert(name_of(*workload));
    }
    if (workload != nullptr && manifest.is_applied()) {
      applied.insert(name_of(*workload));
    } else if (workload != nullptr && workload->kind == api::WorkloadKind::replica_set && workload->meta.owner) {
      replica_sets[{workload->meta.namespace_name, *workload->meta.owner}].push_back(workload);
    }
  }
  const HorizontalAutoscalers autoscalers = horizontal_autoscalers(input);
  const auto is_unobserved = [&](const api::Workload& workload) {
    const api::Autoscaler* const* scaler = find_in(autoscalers, name_of(workload));
    const bool is_managed = deployments.contains({workload.meta.namespace_name, *workload.meta.owner});
    const bool is_queued =
        has_queues && workload.awaits_queue && !workload.finished && workload.kind != api::WorkloadKind::cron_job;
    if (is_queued || (workload.is_short && !is_managed) ||
        (scaler != nullptr && within_bounds(**scaler, workload.replicas) != workload.replicas)) {
      return true;
    }
    if (!workload.has_status) {
      return false;
    }
    if (workload.kind == api::WorkloadKind::stateful_set) {
      return workload.settled_replicas.value_or(workload.replicas) != workload.replicas;
    }
    const ReplicaSets* sets = find_in(replica_sets, name_of(workload));
    return workload.kind == api::WorkloadKind::deployment && sets != nullptr && is_ahead_of(workload, *sets);
  };
  for (std::size_t position = 0, end = input.manifests.size(); position < end; ++position) {
    const auto* workload = std::get_if<api::Workload>(&input.manifests[position].object);
    if (workload != nullptr && !workload->meta.uid.empty() && !workload->meta.terminating && is_unobserved(*workload) &&
        applied.insert(name_of(*workload)).second) {
      std::get<api::Workload>(input.manifests.emplace_back(input.manifests[position]).object).meta.uid.clear();
    }
  }
}

}  // namespace berth
