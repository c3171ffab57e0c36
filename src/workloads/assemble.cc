// How an OfflineCluster takes in its input.

#include <algorithm>
#include <numeric>

#include "admission/apply_policy.h"
#include "api/decode_workload.h"
#include "base/text.h"
#include "workloads/budgets.h"
#include "workloads/claims.h"
#include "workloads/offline_cluster.h"
#include "workloads/unobserved.h"

namespace berth {
namespace {

using api::WorkloadKind;

auto controller_maker(WorkloadKind kind) {
  if (kind == WorkloadKind::stateful_set) {
    return make_stateful_set_controller;
  }
  return kind == WorkloadKind::daemon_set ? make_daemon_set_controller : make_replica_controller;
}

/// Objects may come in any order, so each of these passes takes all that the next one refers to.
enum class Pass : std::uint8_t { others, claims, pods };

Pass pass_of(const api::Object& object) {
  if (std::holds_alternative<api::Pod>(object)) {
    return Pass::pods;
  }
  return std::holds_alternative<api::Claim>(object) ? Pass::claims : Pass::others;
}

/// A pod that names its node passes no scheduler, so nothing else would tell.
void warn_of_overfilled_nodes(const ClusterState& state, std::vector<std::string>& warnings) {
  for (const NodeId node : state.nodes().present()) {
    const auto is_short = [&](const Demand& demand) {
      return demand.asked > 0 && state.resources()[demand.resource].free[index(node)] < 0;
    };
    for (const Resident& resident : state.residents(node)) {
      const api::Meta& pod = state.pod(resident.pod).object.meta;
      if (const auto demand = std::ranges::find_if(resident.shape->demands, is_short);
          pod.uid.empty() && demand != resident.shape->demands.end()) {
        warnings.push_back(
            fmt::format("the pods that are put on {} by name, such as {}, ask for more {} than it has; its kubelet "
                        "would reject some",
                        state.nodes().name(node), pod.key(), state.resources().name(demand->resource)));
        break;
      }
    }
  }
}

void warn_of_missing_nodes(const ClusterState& state, std::vector<std::string>& warnings) {
  std::size_t count = 0;
  std::string example;
  for (const PodId id : state.all_pods()) {
    const PodRecord& pod = state.pod(id);
    if (pod.node && !state.nodes().present().contains(*pod.node) && count++ == 0) {
      example = fmt::format("{} on {}", pod.object.meta.key(), pod.object.node_name);
    }
  }
  if (count > 0) {
    warnings.push_back(fmt::format("{} on nodes that are not in the input, such as {}, and not counted",
                                   counted(count, "pod"), example));
  }
}

void warn_of_flawed_policy(const api::Manifest& manifest, std::vector<std::string>& warnings) {
  const auto* policy = std::get_if<api::SchedulingPolicy>(&manifest.object);
  if (const Result<> sound = policy != nullptr ? check_policy(*policy) : Result<>(); !sound) {
    warnings.push_back(manifest.locate({.cause = sound.error().message}));
  }
}

void warn_of_unknown_devices(const ClusterState& state, std::vector<std::string>& warnings) {
  for (const PodId id : state.devices().all<api::ResourceSlice>().empty() ? std::vector<PodId>() : state.all_pods()) {
    const PodRecord& pod = state.pod(id);
    const auto is_unknown = [&](const api::PodClaim& entry) {
      const DeviceTable::Reference found = state.devices().look_up(pod.object, entry);
      return !found.key.empty() && (found.claim == nullptr || !found.claim->allocation);
    };
    if (pod.node && std::ranges::any_of(pod.object.spec->handling->claims, is_unknown)) {
      warnings.push_back(fmt::format(
          "the input has no allocated ResourceClaim for some pods on nodes, such as {}, so their devices count as free",
          pod.object.meta.key()));
      return;
    }
  }
}

/// What the API server would refuse to change of a workload that exists.
Result<> check_update(const api::Manifest& manifest, const std::map<WorkloadName, api::Manifest>& known) {
  const auto* after = std::get_if<api::Workload>(&manifest.object);
  const api::Manifest* earlier = after != nullptr && manifest.is_applied() ? find_in(known, name_of(*after)) : nullptr;
  if (earlier == nullptr || earlier->is_applied() || after->kind == WorkloadKind::replication_controller) {
    return {};
  }
  const auto& before = std::get<api::Workload>(earlier->object);
  if (before.selector == after->selector && before.claim_templates == after->claim_templates) {
    return {};
  }
  return fail("{}", manifest.locate(
                        {.field = before.selector != after->selector ? "spec.selector" : "spec.volumeClaimTemplates",
                         .cause = "differs from the cluster's, and the API server does not let it change"}));
}

/// A Node without a status is a patch: what it does not mention stays.
void fill_in(api::Node& patch, const api::Node& before, api::Pool& pool) {
  api::Labels labels = *patch.meta.labels;
  labels.fill_from(*before.meta.labels);
  patch.meta.labels = pool.labels(std::move(labels));
  patch.allocatable = before.allocatable;
  patch.cpu_capacity = before.cpu_capacity;
  patch.memory_capacity = before.memory_capacity;
  patch.images = before.images;
  patch.is_ready = before.is_ready;
  patch.is_kept = patch.is_kept || before.is_kept;
  patch.load = patch.load ? patch.load : before.load;
  patch.taints = patch.taints.empty() ? before.taints : patch.taints;
  patch.unschedulable = patch.unschedulable || before.unschedulable;
}

std::int64_t pods_wanted(const api::Workload& workload, std::size_t node_count) {
  return workload.kind == WorkloadKind::daemon_set ? static_cast<std::int64_t>(node_count) : workload.replicas;
}

}  // namespace

Result<> OfflineCluster::assemble(api::Input& input, const std::function<Result<>()>& before_controllers) {
  apply_unobserved_specs(input);
  std::vector<std::size_t> order(input.manifests.size());
  std::iota(order.begin(), order.end(), 0);
  // Within a pass the present state goes first, for applied objects to update.
  std::ranges::stable_sort(order, {}, [&](std::size_t position) {
    return std::pair(pass_of(input.manifests[position].object), input.manifests[position].is_applied());
  });
  for (const std::size_t position : order) {
    api::Manifest& manifest = input.manifests[position];
    ensure_namespace(api::meta_of(manifest.object).namespace_name);
    if (pass_of(manifest.object) == Pass::pods) {
      BERTH_TRY(store_pod(manifest, position, input));
    } else {
      BERTH_TRY(check_update(manifest, workloads_));
      store_object(manifest, input);
    }
  }
  state_.play_claim_controller();  // Not sooner: a running pod that is applied again keeps its devices.
  if (state_.nodes().size() == 0 && needs_nodes_) {
    return fail(
        "the input holds no nodes; save the cluster's with \"kubectl get nodes,pods -A -o yaml > cluster.yaml\" and "
        "add -f cluster.yaml, or read them with --live");
  }
  derive_budget_status(state_);
  warn_of_missing_nodes(state_, input.warnings);
  BERTH_TRY(before_controllers ? before_controllers() : Result<>());
  BERTH_TRY(start_controllers(input));
  warn_of_overfilled_nodes(state_, input.warnings);
  warn_of_unknown_devices(state_, input.warnings);
  input.manifests = {};
  return {};
}

void OfflineCluster::ensure_namespace(const std::string& name) {
  if (!name.empty() && state_.catalog().labels_of(name).empty()) {
    state_.set_namespace(name, api::Labels{{std::string(api::namespace_name_label), name}});
  }
}

void OfflineCluster::store_object(const api::Manifest& manifest, api::Input& input) {
  api::Object object = manifest.object;
  admission_.learn(object);
  warn_of_flawed_policy(manifest, input.warnings);
  if (auto* space = std::get_if<api::Namespace>(&object)) {
    api::Labels labels = *space->meta.labels;
    labels[api::namespace_name_label] = space->meta.name;
    labels.fill_from(state_.catalog().labels_of(space->meta.name));
    space->meta.labels = pool_.labels(std::move(labels));
  } else if (auto* node = std::get_if<api::Node>(&object); node != nullptr && node->allocatable.empty()) {
    if (const auto existing = state_.nodes().find(node->meta.name)) {
      fill_in(*node, state_.nodes()[*existing], pool_);
    } else {
      input.warnings.push_back(
          manifest.locate({.field = "status.allocatable", .cause = "is missing, so no pod fits this node"}));
    }
  } else if (auto* claim = std::get_if<api::Claim>(&object); claim != nullptr && manifest.is_applied()) {
    apply_claim(state_, std::move(*claim));
    return;
  } else if (const auto* volume = std::get_if<api::PersistentVolume>(&object)) {
    if (state_.storage().find<api::PersistentVolume>(volume->meta.name) != nullptr) {
      return;  // Applying a volume again does not free it.
    }
  } else if (std::holds_alternative<api::ResourceClaim>(object)) {
    if (state_.devices().find<api::ResourceClaim>(api::meta_of(object).key()) != nullptr) {
      return;  // Its spec cannot change, and its devices stay.
    }
  } else if (const auto* workload = std::get_if<api::Workload>(&object)) {
    const WorkloadName name = name_of(*workload);
    workloads_.insert_or_assign(name, manifest);
    if (!manifest.is_applied() || workload->kind == WorkloadKind::replica_set) {
      earlier_templates_[name] = workload->pod;
    }
    if (workload->finished) {
      finished_jobs_.insert(name);
    }
    if (workload->meta.owner) {
      managers_[name] = *workload->meta.owner;
    }
    if (workload->kind == WorkloadKind::stateful_set) {
      stateful_sets_.insert(workload->meta.key());
    }
  }
  store(state_, std::move(object));
}

Result<> OfflineCluster::admit(api::Pod& pod, const api::Manifest& manifest, api::Input& input) const {
  const auto* workload = std::get_if<api::Workload>(&manifest.object);
  const auto locate = [&](api::Complaint complaint) {
    if (!complaint.field.empty()) {
      complaint.field.insert(0, fmt::format("{}.", workload != nullptr ? api::pod_spec_path(workload->kind) : "spec"));
    }
    return manifest.locate(complaint);
  };
  std::vector<api::Complaint> warnings;
  const Admission::Outcome outcome = admission_.admit(pod, manifest.origin, warnings);
  std::ranges::transform(warnings, std::back_inserter(input.warnings), locate);
  return outcome ? Result<>() : fail("{}", locate(outcome.error()));
}

Result<> OfflineCluster::store_pod(api::Manifest& manifest, std::uint64_t position, api::Input& input) {
  auto& pod = std::get<api::Pod>(manifest.object);
  if (const auto existing = state_.find_pod(pod.meta.key())) {
    const api::Pod& before = state_.pod(*existing).object;
    if (before.meta.uid.empty()) {
      input.warnings.push_back(manifest.locate({.cause = "replaces an earlier pod of the same name"}));
    } else if (manifest.is_applied() && pod.node_name.empty() && !before.node_name.empty()) {
      pod.node_name = before.node_name;
      pod.status = before.status;
    }
    remove(*existing);
  }
  if (pod.status.finished || (pod.meta.terminating && pod.node_name.empty())) {
    return {};
  }
  Written written{.origin = manifest.origin, .spec = pod.spec};
  if (manifest.is_applied()) {
    BERTH_TRY(admit(pod, manifest, input));
    apply_ephemeral_claims(state_, pod);
  }
  const PodId id = state_.add_pod(std::move(pod), arrival_at(position));
  if (const PodRecord& added = state_.pod(id);
      !added.node && (added.object.meta.uid.empty() || !added.object.meta.owner)) {
    manifests_.resize(std::max(manifests_.size(), index(id) + 1));
    manifests_[index(id)] = std::move(written);
  }
  return {};
}

Result<> OfflineCluster::start_controllers(api::Input& input) {
  std::map<WorkloadName, std::size_t> applied;  // The position of the last manifest for each.
  for (std::size_t position = 0; position < input.manifests.size(); ++position) {
    const api::Manifest& manifest = input.manifests[position];
    const auto* workload = std::get_if<api::Workload>(&manifest.object);
    if (workload != nullptr && manifest.is_applied() &&
        !applied.insert_or_assign(name_of(*workload), position).second) {
      input.warnings.push_back(manifest.locate({.cause = "replaces an earlier manifest of the same name"}));
    }
  }
  // In a dump that is being applied, a Deployment speaks for its ReplicaSets, and a CronJob for its Jobs.
  const auto speaker = [&](const WorkloadName& name) {
    const api::Owner* manager = find_in(managers_, name);
    return manager != nullptr && applied.contains({name.namespace_name, *manager})
               ? WorkloadName{name.namespace_name, *manager}
               : name;
  };
  std::map<WorkloadName, std::vector<PodId>> pods_by_workload;
  for (const PodId id : applied.empty() ? std::vector<PodId>() : state_.all_pods()) {
    if (const api::Meta& meta = state_.pod(id).object.meta; meta.owner && !meta.terminating) {
      const WorkloadName direct = speaker({meta.namespace_name, *meta.owner});
      pods_by_workload[applied.contains(direct) ? direct : workload_of(meta)].push_back(id);
    }
  }

  std::int64_t wanted = 0;
  for (const auto& [name, position] : applied) {
    const api::Manifest& manifest = input.manifests[position];
    const auto& workload = std::get<api::Workload>(manifest.object);
    if (speaker(name) != name || finished_jobs_.contains(name)) {
      continue;
    }
    wanted += pods_wanted(workload, state_.nodes().size());
    if (wanted > most_made_pods) {
      return fail("{}",
                  manifest.locate({.cause = fmt::format("the workloads ask for more than {} pods, which is the limit",
                                                        most_made_pods)}));
    }
    api::Pod sample{
        .meta = {.namespace_name = name.namespace_name, .labels = workload.pod.labels, .owner = Shared(name.owner)},
        .spec = workload.pod.spec,
        .node_name = workload.pod.node_name};
    BERTH_TRY(admit(sample, manifest, input));
    Controller& controller =
        *controllers_.emplace_back(controller_maker(workload.kind)(*this, workload, manifest.origin, position));
    for (const PodId pod : pods_by_workload[name]) {
      assign(pod, &controller);
    }
    controller.adopt(pods_by_workload[name]);
  }
  for (const std::unique_ptr<Controller>& controller : controllers_) {
    controller->reconcile();
  }
  return {};
}

}  // namespace berth
