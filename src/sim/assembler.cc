#include "sim/assembler.h"

#include <algorithm>
#include <numeric>

#include "api/decode/workload.h"
#include "base/text.h"
#include "sim/admission/apply_policy.h"
#include "sim/controllers/budgets.h"
#include "sim/controllers/claims.h"
#include "sim/unobserved.h"

namespace berth {
namespace {

using api::WorkloadKind;

/// Objects may come in any order, so each of these passes takes all that the next one refers to.
enum class Pass : std::uint8_t { others, claims, pods };

Pass pass_of(const api::Object& object) {
  if (std::holds_alternative<api::Pod>(object)) {
    return Pass::pods;
  }
  return std::holds_alternative<api::PersistentVolumeClaim>(object) ? Pass::claims : Pass::others;
}

/// A pod that names its node passes no scheduler, so nothing else would tell.
void warn_of_overfilled_nodes(const ClusterState& state, std::vector<std::string>& warnings) {
  for (const NodeId node : state.nodes().present()) {
    const auto is_short = [&](const Demand& demand) {
      return demand.asked > 0 && state.resources()[demand.resource].free[index(node)] < 0;
    };
    for (const PodInfo& pod_info : state.pod_infos(node)) {
      const api::Meta& pod = state.pod(pod_info.pod).object.meta;
      if (const auto demand = std::ranges::find_if(pod_info.shape->demands, is_short);
          pod.uid.empty() && demand != pod_info.shape->demands.end()) {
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
  const auto* policy = api::get_custom<api::SchedulingPolicy>(manifest.object);
  if (const Result<> sound = policy != nullptr ? check_policy(*policy) : Result<>(); !sound) {
    warnings.push_back(manifest.locate({.cause = sound.error().message}));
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
  patch.annotations.fill_from(before.annotations);
  patch.taints = patch.taints.empty() ? before.taints : patch.taints;
  patch.unschedulable = patch.unschedulable || before.unschedulable;
}

std::int64_t pods_wanted(const api::Workload& workload, std::size_t node_count) {
  return workload.kind == WorkloadKind::daemon_set ? static_cast<std::int64_t>(node_count) : workload.replicas;
}

class Assembler {
 public:
  explicit Assembler(SimulatedCluster& cluster) : cluster_(cluster), state_(cluster.state()), pool_(cluster.pool()) {}

  Result<> assemble(api::Input& input, const Assembly& assembly);

 private:
  void store_object(const api::Manifest& manifest, api::Input& input);
  void ensure_namespace(const std::string& name);
  Result<> admit(api::Pod& pod, const api::Manifest& manifest, api::Input& input) const;
  Result<> store_pod(api::Manifest& manifest, std::uint64_t position, api::Input& input);
  Result<> start_controllers(api::Input& input);

  SimulatedCluster& cluster_;
  ClusterState& state_;
  api::Pool& pool_;
  std::map<WorkloadName, api::Owner> managers_;  ///< The controller of each workload that has one.
  std::set<WorkloadName> finished_jobs_;
};

Result<> Assembler::assemble(api::Input& input, const Assembly& assembly) {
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
      BERTH_TRY(check_update(manifest, cluster_.manifests().workloads()));
      store_object(manifest, input);
    }
  }
  for (const auto& extension : state_.extensions()) {
    extension->start_simulation();  // Not sooner: a running pod that is applied again keeps what it holds.
  }
  if (state_.nodes().size() == 0 && assembly.needs_nodes) {
    return fail(
        "the input holds no nodes; save the cluster's with \"kubectl get nodes,pods -A -o yaml > cluster.yaml\" and "
        "add -f cluster.yaml, or read them with --live");
  }
  update_budget_status(state_, WhichBudgets::without_status);
  warn_of_missing_nodes(state_, input.warnings);
  BERTH_TRY(assembly.before_controllers ? assembly.before_controllers() : Result<>());
  BERTH_TRY(start_controllers(input));
  warn_of_overfilled_nodes(state_, input.warnings);
  for (const auto& extension : state_.extensions()) {
    extension->check_input(input.warnings);
  }
  input.manifests = {};
  return {};
}

void Assembler::ensure_namespace(const std::string& name) {
  if (!name.empty() && state_.listers().labels_of(name).empty()) {
    state_.set_namespace(name, api::Labels{{std::string(api::namespace_name_label), name}});
  }
}

void Assembler::store_object(const api::Manifest& manifest, api::Input& input) {
  api::Object object = manifest.object;
  cluster_.admission().learn(object);
  warn_of_flawed_policy(manifest, input.warnings);
  if (auto* space = std::get_if<api::Namespace>(&object)) {
    api::Labels labels = *space->meta.labels;
    labels[api::namespace_name_label] = space->meta.name;
    labels.fill_from(state_.listers().labels_of(space->meta.name));
    space->meta.labels = pool_.labels(std::move(labels));
  } else if (auto* node = std::get_if<api::Node>(&object); node != nullptr && node->allocatable.empty()) {
    if (const auto existing = state_.nodes().find(node->meta.name)) {
      fill_in(*node, state_.nodes()[*existing], pool_);
    } else {
      input.warnings.push_back(
          manifest.locate({.field = "status.allocatable", .cause = "is missing, so no pod fits this node"}));
    }
  } else if (auto* claim = std::get_if<api::PersistentVolumeClaim>(&object);
             claim != nullptr && manifest.is_applied()) {
    apply_claim(state_, std::move(*claim));
    return;
  } else if (const auto* volume = std::get_if<api::PersistentVolume>(&object)) {
    if (state_.storage().find<api::PersistentVolume>(volume->meta.name) != nullptr) {
      return;  // Applying a volume again does not free it.
    }
  } else if (const auto* workload = std::get_if<api::Workload>(&object)) {
    const WorkloadName name = name_of(*workload);
    cluster_.manifests().add_workload(manifest);
    if (workload->finished) {
      finished_jobs_.insert(name);
    }
    if (workload->meta.owner) {
      managers_[name] = *workload->meta.owner;
    }
  }
  store(state_, std::move(object));
}

Result<> Assembler::admit(api::Pod& pod, const api::Manifest& manifest, api::Input& input) const {
  const auto* workload = std::get_if<api::Workload>(&manifest.object);
  const auto locate = [&](api::FieldError field_error) {
    if (!field_error.field.empty()) {
      field_error.field.insert(0,
                               fmt::format("{}.", workload != nullptr ? api::pod_spec_path(workload->kind) : "spec"));
    }
    return manifest.locate(field_error);
  };
  std::vector<api::FieldError> warnings;
  const Admission::Outcome outcome = cluster_.admission().admit(pod, manifest.origin, warnings);
  std::ranges::transform(warnings, std::back_inserter(input.warnings), locate);
  return outcome ? Result<>() : fail("{}", locate(outcome.error()));
}

Result<> Assembler::store_pod(api::Manifest& manifest, std::uint64_t position, api::Input& input) {
  auto& pod = std::get<api::Pod>(manifest.object);
  if (const auto existing = state_.find_pod(pod.meta.key())) {
    const api::Pod& before = state_.pod(*existing).object;
    if (before.meta.uid.empty()) {
      input.warnings.push_back(manifest.locate({.cause = "replaces an earlier pod of the same name"}));
    } else if (manifest.is_applied() && pod.node_name.empty() && !before.node_name.empty()) {
      pod.node_name = before.node_name;
      pod.status = before.status;
    }
    cluster_.discard(*existing);
  }
  if (pod.status.finished || (pod.meta.terminating && pod.node_name.empty())) {
    return {};
  }
  Manifests::Written written{.origin = manifest.origin, .spec = pod.spec};
  if (manifest.is_applied()) {
    BERTH_TRY(admit(pod, manifest, input));
    apply_ephemeral_claims(state_, pod);
  }
  const PodId id = state_.add_pod(std::move(pod), arrival_at(position));
  if (const PodRecord& added = state_.pod(id);
      !added.node && (added.object.meta.uid.empty() || !added.object.meta.owner)) {
    cluster_.manifests().set_written(id, std::move(written));
  }
  return {};
}

Result<> Assembler::start_controllers(api::Input& input) {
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
    if (wanted > SimulatedCluster::most_made_pods) {
      return fail("{}",
                  manifest.locate({.cause = fmt::format("the workloads ask for more than {} pods, which is the limit",
                                                        SimulatedCluster::most_made_pods)}));
    }
    api::Pod sample{
        .meta = {.namespace_name = name.namespace_name, .labels = workload.pod.labels, .owner = Shared(name.owner)},
        .spec = workload.pod.spec,
        .node_name = workload.pod.node_name};
    BERTH_TRY(admit(sample, manifest, input));
    cluster_.controllers().add(make_controller(cluster_, workload, manifest.origin, position), pods_by_workload[name]);
  }
  for (const std::unique_ptr<Controller>& controller : cluster_.controllers().all()) {
    controller->reconcile();
  }
  return {};
}

}  // namespace

Result<> assemble(SimulatedCluster& cluster, api::Input& input, const Assembly& assembly) {
  return Assembler(cluster).assemble(input, assembly);
}

}  // namespace berth
