#include "sim/assembler.h"

#include <algorithm>
#include <map>

#include "api/custom_workload.h"
#include "api/disabled_fields.h"
#include "base/text.h"
#include "sim/admission/apply_policy.h"
#include "sim/applied_workloads.h"
#include "sim/autoscalers/node_autoscaling.h"
#include "sim/controllers/budgets.h"
#include "sim/controllers/claims.h"
#include "sim/hooks.h"
#include "sim/kueue/queues.h"
#include "sim/observed_admission.h"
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

/// A field that has changed, and that the API server does not let change. Empty if there is none.
std::string_view immutable_change(const api::Workload& before, const api::Workload& after) {
  if (after.part) {  // Operators have rules of their own, and only a job's template is sure to be fixed.
    const bool is_changed = before.part->written->containers != after.part->written->containers;
    return after.kind == WorkloadKind::job && after.meta.hook == api::Hook::none && is_changed
               ? std::string_view(after.part->spec_path)
               : "";
  }
  if (before.selector != after.selector && after.kind != WorkloadKind::replication_controller) {
    return "spec.selector";
  }
  if (before.claim_templates != after.claim_templates) {
    return "spec.volumeClaimTemplates";
  }
  if (before.ordered != after.ordered) {
    return "spec.podManagementPolicy";
  }
  const bool is_lasting_job = after.kind == WorkloadKind::job && after.meta.hook == api::Hook::none;
  return is_lasting_job && before.pod.spec->containers != after.pod.spec->containers ? "spec.template" : "";
}

Result<> check_update(const api::Manifest& manifest, const Manifests& known) {
  const auto* after = std::get_if<api::Workload>(&manifest.object);
  const api::Manifest* earlier =
      after != nullptr && manifest.is_applied() ? find_in(known.workloads(), name_of(*after)) : nullptr;
  const std::string_view field = earlier != nullptr && !earlier->is_applied()
                                     ? immutable_change(std::get<api::Workload>(earlier->object), *after)
                                     : "";
  return field.empty()
             ? Result<>()
             : fail("{}", manifest.locate(
                              {.field = std::string(field),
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
  patch.scale_down_disabled = patch.scale_down_disabled || before.scale_down_disabled;
  patch.do_not_disrupt = patch.do_not_disrupt || before.do_not_disrupt;
  patch.kubelet_version = before.kubelet_version;
  patch.declared_features = before.declared_features;
  patch.annotations.fill_from(before.annotations);
  patch.taints = patch.taints.empty() ? before.taints : patch.taints;
  patch.unschedulable = patch.unschedulable || before.unschedulable;
}

class Assembler {
 public:
  explicit Assembler(SimulatedCluster& cluster) : cluster_(cluster), state_(cluster.state()), pool_(cluster.pool()) {}

  Result<> assemble(api::Input& input, const Assembly& assembly);

 private:
  Result<> store_all(std::span<const std::size_t> positions, api::Input& input);
  void store_object(const api::Manifest& manifest, api::Input& input);
  void ensure_namespace(const std::string& name);
  Result<> admit_claim(const api::Manifest& manifest);
  Result<> store_pod(api::Manifest& manifest, std::uint64_t turn, api::Input& input);

  SimulatedCluster& cluster_;
  ClusterState& state_;
  api::Pool& pool_;
};

Result<> Assembler::assemble(api::Input& input, const Assembly& assembly) {
  for (api::Manifest& manifest : input.manifests) {
    api::drop_disabled_fields(manifest.object, state_.features());
  }
  resolve_hooks(input);
  apply_unobserved_specs(input);
  kueue::apply_default_queues(input);
  // Within a pass the present state goes first, for applied objects to update.
  std::map<std::pair<Pass, bool>, std::vector<std::size_t>> steps;
  for (std::size_t position = 0; const api::Manifest& manifest : input.manifests) {
    steps[{pass_of(manifest.object), manifest.is_applied()}].push_back(position++);
  }
  const std::vector<std::size_t> applied_pods = std::exchange(steps[{Pass::pods, true}], {});
  for (const auto& [step, positions] : steps) {
    BERTH_TRY(store_all(positions, input));
  }
  cluster_.observe_present_state();
  BERTH_TRY(cluster_.queues().set_up(input));
  observe_admission(cluster_, input);
  cluster_.admission().report_assumptions(input.assumptions);
  cluster_.other_schedulers().report_assumptions(input.assumptions);
  BERTH_TRY(store_all(applied_pods, input));
  for (const auto& extension : state_.extensions()) {
    extension->start_simulation();  // Not sooner: a running pod that is applied again keeps what it holds.
  }
  cluster_.autoscaling().set_up(input);
  if (state_.nodes().size() == 0 && assembly.needs_nodes && !cluster_.autoscaling().adds_nodes()) {
    return fail(
        "the input holds no nodes; save the cluster's with \"kubectl get nodes,pods -A -o yaml > cluster.yaml\" and "
        "add -f cluster.yaml, or read them with --live");
  }
  update_budget_status(cluster_, WhichBudgets::without_status);
  warn_of_missing_nodes(state_, input.warnings);
  BERTH_TRY(assembly.before_controllers ? assembly.before_controllers() : Result<>());
  BERTH_TRY(start_controllers(cluster_, input));
  cluster_.autoscaling().start();
  for (const auto& extension : state_.extensions()) {
    extension->check_input(input.warnings);
  }
  input.manifests = {};
  return {};
}

Result<> Assembler::store_all(std::span<const std::size_t> positions, api::Input& input) {
  for (const std::size_t position : positions) {
    api::Manifest& manifest = input.manifests[position];
    ensure_namespace(api::meta_of(manifest.object).namespace_name);
    if (pass_of(manifest.object) == Pass::pods) {
      BERTH_TRY(store_pod(manifest, turn_of(input, position), input));
    } else {
      BERTH_TRY(check_update(manifest, cluster_.manifests()));
      BERTH_TRY(admit_claim(manifest));
      store_object(manifest, input);
    }
  }
  return {};
}

/// Applying a claim that is there can only grow it.
Result<> Assembler::admit_claim(const api::Manifest& manifest) {
  const auto* claim = std::get_if<api::PersistentVolumeClaim>(&manifest.object);
  if (claim == nullptr || !manifest.is_applied() || claim->has_status) {
    return {};
  }
  const auto* before = state_.storage().find<api::PersistentVolumeClaim>(claim->meta.key());
  if (before != nullptr && claim->spec.traits.size <= before->spec.traits.size) {
    return {};
  }
  api::PersistentVolumeClaim after = before != nullptr ? *before : with_default_class(state_.storage(), *claim);
  after.spec.traits.size = claim->spec.traits.size;
  if (Admission::Outcome allowed = cluster_.admission().check_claim(after.meta.namespace_name, after.spec); !allowed) {
    return fail("{}", manifest.locate({.field = "spec." + allowed.error().field, .cause = allowed.error().cause}));
  }
  if (const Result<> fits = cluster_.quotas().check(std::array{after}); !fits) {
    return fail("{}", manifest.locate({.cause = fits.error().message}));
  }
  if (before != nullptr) {
    store(state_, std::move(after));
  }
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
    if (!manifest.is_applied() && !workload->part && cluster_.manifests().earlier(name_of(*workload)) == nullptr) {
      cluster_.quotas().count_object(workload->meta.namespace_name, workload->kind);
    }
    cluster_.manifests().add_workload(manifest);
  } else if (const auto* quota = std::get_if<api::ResourceQuota>(&object)) {
    cluster_.quotas().add(*quota);
  }
  store(state_, std::move(object));
}

Result<> Assembler::store_pod(api::Manifest& manifest, std::uint64_t turn, api::Input& input) {
  auto& pod = std::get<api::Pod>(manifest.object);
  bool is_new = manifest.is_applied() && !pod.status.was_admitted;
  if (const auto existing = state_.find_pod(pod.meta.key())) {
    const api::Pod& before = state_.pod(*existing).object;
    if (before.meta.uid.empty()) {
      input.warnings.push_back(manifest.locate({.cause = "replaces an earlier pod of the same name"}));
    } else if (manifest.is_applied() && pod.meta.hook == api::Hook::none) {
      is_new = false;
      if (pod.node_name.empty() && !before.node_name.empty()) {
        pod.node_name = before.node_name;
        pod.status = before.status;
      }
    }
    cluster_.discard(*existing);
  }
  if (pod.status.finished || (pod.meta.terminating && pod.node_name.empty())) {
    return {};
  }
  Manifests::Written written{.origin = manifest.origin, .spec = pod.spec};
  if (manifest.is_applied()) {
    BERTH_TRY(admit(cluster_.admission(), pod, manifest, input.warnings));
    if (const api::DryRun* dry_run = find_in(input.dry_runs, workload_of(pod.meta).to_string());
        dry_run != nullptr && is_new && !dry_run->refusal.empty()) {
      return fail("{}", manifest.locate({.cause = dry_run->refusal}));
    }
    is_new ? void() : apply_ephemeral_claims(state_, pod);
  }
  const bool keeps_manifest = pod.node_name.empty() && (pod.meta.uid.empty() || !pod.meta.owner);
  const std::optional<PodId> id =
      is_new ? cluster_.submit(std::move(pod), arrival_at(turn)) : state_.add_pod(std::move(pod), arrival_at(turn));
  if (id && keeps_manifest) {
    cluster_.manifests().set_written(*id, std::move(written));
  }
  return {};
}

}  // namespace

Result<> assemble(SimulatedCluster& cluster, api::Input& input, const Assembly& assembly) {
  return Assembler(cluster).assemble(input, assembly);
}

}  // namespace berth
