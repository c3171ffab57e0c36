#include "sim/applied_workloads.h"

#include <algorithm>

#include "api/custom_workload.h"
#include "api/decode/workload.h"
#include "sim/autoscalers/bounds.h"
#include "sim/controllers/budgets.h"
#include "sim/hooks.h"

namespace berth {
namespace {

using api::WorkloadKind;

/// Starts the controller of one workload.
class ControllerStart {
 public:
  ControllerStart(SimulatedCluster& cluster, api::Input& input, std::size_t position, std::vector<PodId> pods)
      : cluster_(cluster),
        input_(input),
        manifest_(input.manifests[position]),
        turn_(turn_of(input, position)),
        workload_(std::get<api::Workload>(manifest_.object)),
        name_(name_of(workload_)),
        earlier_(cluster.manifests().earlier(name_)),
        pods_(std::move(pods)) {}

  /// Returns the most replicas that the workload has.
  std::int64_t settle_replicas(const api::Autoscaler* scaler) {
    const std::int64_t present = earlier_ != nullptr ? earlier_->replicas : std::ssize(pods_);
    const bool exists = earlier_ != nullptr || !pods_.empty();
    if (!workload_.states_replicas && exists) {
      workload_.replicas = present;
    }
    if (earlier_ != nullptr && workload_.completions && workload_.meta.hook == api::Hook::none) {
      workload_.replicas =
          std::clamp<std::int64_t>(*workload_.completions - earlier_->run.succeeded_pods, 0, workload_.replicas);
    }
    const std::int64_t stated = workload_.replicas;
    bounded_ = scaler != nullptr ? within_bounds(*scaler, stated) : stated;
    // Where a custom resource has several parts, the numbers here would be of pods and not of its replicas.
    if (scaler != nullptr && name_.owner.part.empty() && workload_.states_replicas && stated > 0 &&
        (exists ? stated != present : stated != bounded_)) {
      warn(
          "spec.replicas",
          fmt::format(
              "should be removed, since HorizontalPodAutoscaler {} sets it, from {} to {}; as it is, the workload goes "
              "{}to {}{}",
              scaler->meta.name, scaler->min_replicas, scaler->max_replicas,
              exists ? fmt::format("from {} ", present) : "", stated,
              bounded_ != stated ? fmt::format(" and then to {}", bounded_) : ""));
    }
    return workload_.kind == WorkloadKind::daemon_set ? static_cast<std::int64_t>(cluster_.state().nodes().size())
                                                      : std::max(stated, bounded_);
  }

  Result<> start() {
    if (workload_.meta.hook != api::Hook::none) {  // The last run's is deleted first.
      std::ranges::for_each(std::exchange(pods_, {}), [&](PodId pod) { cluster_.discard(pod); });
    }
    keep_paused_template();
    BERTH_TRY(check_template());
    workload_.restarted = workload_.restarted || is_replaced_with_a_sibling();
    if (workload_.part && workload_.strategy == api::UpdateStrategy::on_delete && !workload_.restarted &&
        !pods_.empty() && has_changed(workload_)) {
      input_.assumptions.insert(fmt::format(
          "{} keeps its pods, as its operator does. Only --restart tries its new template.", name_.to_string()));
    }
    if (earlier_ == nullptr && !pods_.empty() && rolls() && !has_replica_sets()) {
      input_.assumptions.insert(
          fmt::format("{} rolls, since its present template is not in the input.", name_.to_string()));
    }
    std::unique_ptr<Controller> controller = make_controller(cluster_, workload_, manifest_.origin, turn_);
    controller->refuse_all(lasting_refusal());
    controller_ = &cluster_.add_controller(std::move(controller), pods_);
    if (bounded_ != workload_.replicas) {
      cluster_.controllers().scale_later(*controller_, bounded_);
    }
    if (const Result<> counted = count_objects(); !counted) {
      controller_->refuse_all(counted.error().message);
    }
    return {};
  }

  void reconcile() const { controller_->reconcile(); }

 private:
  void warn(std::string field, std::string cause) {
    input_.warnings.push_back(manifest_.locate({.field = std::move(field), .cause = std::move(cause)}));
  }

  [[nodiscard]] bool has_changed(const api::Workload& workload) const {
    const api::Workload* earlier = cluster_.manifests().earlier(name_of(workload));
    return earlier != nullptr && !is_same_template(earlier->pod, workload.pod);
  }

  /// A blue-green update of one part of a custom resource makes all its parts anew.
  [[nodiscard]] bool is_replaced_with_a_sibling() const {
    WorkloadName whole = name_;
    whole.owner.part.clear();
    return workload_.strategy == api::UpdateStrategy::blue_green && !name_.owner.part.empty() &&
           std::ranges::any_of(cluster_.manifests().workloads(), [&](const auto& entry) {
             return whole.covers(entry.first) && has_changed(std::get<api::Workload>(entry.second.object));
           });
  }

  [[nodiscard]] bool rolls() const {
    return !workload_.paused && !workload_.restarted && (!workload_.part || workload_.kind != WorkloadKind::job) &&
           workload_.strategy != api::UpdateStrategy::on_delete &&
           (workload_.part || workload_.kind == WorkloadKind::deployment ||
            workload_.kind == WorkloadKind::stateful_set || workload_.kind == WorkloadKind::daemon_set);
  }

  [[nodiscard]] const api::Workload* maker_of(PodId pod) const {
    return cluster_.manifests().earlier({name_.namespace_name, *cluster_.state().pod(pod).object.meta.owner});
  }
  [[nodiscard]] bool has_replica_sets() const {
    return !workload_.part && std::ranges::all_of(pods_, [&](PodId pod) { return maker_of(pod) != nullptr; });
  }

  [[nodiscard]] bool has_earlier_template() const {
    return earlier_ != nullptr && is_same_template(earlier_->pod, workload_.pod);
  }

  /// Charges the quotas for the workload, if that is new, and for a Deployment's new ReplicaSet.
  Result<> count_objects() {
    if (workload_.part) {
      return {};
    }
    const bool is_new = earlier_ == nullptr && pods_.empty();
    BERTH_TRY(is_new ? cluster_.quotas().create_object(name_.namespace_name, workload_.kind) : Result<>());
    const bool has_new_template = is_new || workload_.restarted || (earlier_ != nullptr && !has_earlier_template());
    return workload_.kind == WorkloadKind::deployment && has_new_template
               ? cluster_.quotas().create_object(name_.namespace_name, WorkloadKind::replica_set)
               : Result<>();
  }

  /// A claim that a hook mounts, and that the same install makes only after that hook. Null if there is none.
  [[nodiscard]] const api::PersistentVolumeClaim* claim_made_later() const {
    for (const api::PodVolume& volume : *workload_.pod.spec->volumes) {
      const auto* claim = cluster_.state().storage().claim_of(workload_.meta, volume);
      if (workload_.meta.hook == api::Hook::before && !input_.is_upgrade && claim != nullptr &&
          claim->meta.uid.empty() && !claim->has_status && claim->meta.hook == api::Hook::none) {
        return claim;
      }
    }
    return nullptr;
  }

  /// A paused Deployment only scales the ReplicaSet that it has.
  void keep_paused_template() {
    const api::Workload* replica_set = pods_.empty() ? nullptr : maker_of(pods_.back());
    const api::Workload* running = replica_set != nullptr ? replica_set : earlier_;
    if (workload_.paused && running != nullptr && !is_same_template(running->pod, workload_.pod)) {
      warn("spec.paused", "is true, so the new template is not rolled out, and was not judged");
      workload_.pod = running->pod;
    }
  }

  /// A template that the cluster has already is no bad input. Its controller reports the refusal.
  Result<> check_template() {
    api::Pod sample{.meta = {.namespace_name = name_.namespace_name,
                             .labels = workload_.pod.labels,
                             .owner = Shared(name_.owner),
                             .part_of = workload_.meta.part_of},
                    .spec = workload_.pod.spec,
                    .node_name = workload_.pod.node_name};
    const Result<> admitted = admit(cluster_.admission(), sample, manifest_, input_.warnings);
    BERTH_TRY(has_earlier_template() ? Result<>() : admitted);
    if (!admitted && !workload_.restarted && !pods_.empty() && bounded_ <= std::ssize(pods_)) {
      input_.warnings.push_back(admitted.error().message + "; its pods run, but could not be replaced");
    }
    for (const auto& [name, claim] : workload_.claim_templates) {
      if (const Admission::Outcome allowed = cluster_.admission().check_claim(name_.namespace_name, claim);
          !allowed && earlier_ == nullptr) {
        return fail("{}", manifest_.locate({.field = "spec.volumeClaimTemplates",
                                            .cause = fmt::format("{}: {}", name, allowed.error().cause)}));
      }
    }
    return {};
  }

  /// A refusal that the cluster reports, and that is not one that berth plays, such as a webhook's, is taken to last.
  [[nodiscard]] std::string lasting_refusal() const {
    if (const auto dry_run = input_.dry_runs.find(name_.to_string()); dry_run != input_.dry_runs.end()) {
      return dry_run->second.refusal;
    }
    if (const api::PersistentVolumeClaim* claim = claim_made_later()) {
      return fmt::format("the hook needs the claim {}, which is made only after the hook has finished",
                         claim->meta.name);
    }
    if (workload_.paused && earlier_ == nullptr && pods_.empty()) {
      return "the Deployment is paused, and so makes no ReplicaSet";
    }
    const std::string& failure = has_earlier_template() ? earlier_->replica_failure : workload_.replica_failure;
    const bool is_played = (failure.contains(" quota: ") && cluster_.quotas().has_quota(name_.namespace_name)) ||
                           ((failure.contains(" usage per ") || failure.contains(" ratio per ")) &&
                            cluster_.admission().has_limit_range(name_.namespace_name));
    return is_played || (earlier_ != nullptr && !has_earlier_template()) ? "" : failure;
  }

  SimulatedCluster& cluster_;
  api::Input& input_;
  const api::Manifest& manifest_;
  std::uint64_t turn_;
  api::Workload workload_;
  WorkloadName name_;
  const api::Workload* earlier_;
  std::vector<PodId> pods_;
  std::int64_t bounded_ = 0;
  Controller* controller_ = nullptr;
};

/// The position of the last manifest for each.
using AppliedWorkloads = std::map<WorkloadName, std::size_t>;

AppliedWorkloads applied_workloads(api::Input& input) {
  AppliedWorkloads applied;
  for (std::size_t position = 0; position < input.manifests.size(); ++position) {
    const api::Manifest& manifest = input.manifests[position];
    const auto* workload = std::get_if<api::Workload>(&manifest.object);
    if (workload != nullptr && manifest.is_applied() &&
        !applied.insert_or_assign(name_of(*workload), position).second) {
      input.warnings.push_back(manifest.locate({.cause = "replaces an earlier manifest of the same name"}));
    }
  }
  return applied;
}

/// In a dump that is being applied, a Deployment speaks for its ReplicaSets, a CronJob for its Jobs, and a custom
/// resource for all that its operator has made.
WorkloadName speaker_for(const WorkloadName& name, const Manifests& manifests, const AppliedWorkloads& applied) {
  for (const api::Workload* known : {manifests.find_workload(name), manifests.earlier(name)}) {
    for (const Shared<api::Owner>& speaker :
         known != nullptr ? std::vector{known->meta.part_of, known->meta.owner} : std::vector<Shared<api::Owner>>()) {
      if (applied.contains({name.namespace_name, *speaker})) {
        return {name.namespace_name, *speaker};
      }
    }
  }
  return name;
}

std::map<WorkloadName, std::vector<PodId>> pods_of_applied(const SimulatedCluster& cluster,
                                                           const AppliedWorkloads& applied) {
  std::map<WorkloadName, std::vector<PodId>> pods;
  for (const PodId id : applied.empty() ? std::vector<PodId>() : cluster.state().all_pods()) {
    if (const api::Meta& meta = cluster.state().pod(id).object.meta;
        meta.owner && (!meta.terminating || cluster.awaits_replacement(id))) {
      const WorkloadName direct = speaker_for({meta.namespace_name, *meta.owner}, cluster.manifests(), applied);
      const bool is_of_applied_part = meta.part_of && applied.contains(workload_of(meta));
      pods[applied.contains(direct) && !is_of_applied_part ? direct : workload_of(meta)].push_back(id);
    }
  }
  return pods;
}

}  // namespace

Result<> admit(const Admission& admission, api::Pod& pod, const api::Manifest& manifest,
               std::vector<std::string>& warnings) {
  const auto* workload = std::get_if<api::Workload>(&manifest.object);
  const auto locate = [&](api::FieldError field_error) {
    if (!field_error.field.empty()) {
      const std::string_view own = workload != nullptr ? api::pod_spec_path(workload->kind) : "spec";
      field_error.field.insert(
          0, fmt::format("{}.", workload != nullptr && workload->part ? workload->part->spec_path : own));
    }
    return manifest.locate(field_error);
  };
  std::vector<api::FieldError> own_warnings;
  const Admission::Outcome outcome = admission.admit(pod, manifest.origin, own_warnings);
  std::ranges::transform(own_warnings, std::back_inserter(warnings), locate);
  return outcome ? Result<>() : fail("{}", locate(outcome.error()));
}

Result<> start_controllers(SimulatedCluster& cluster, api::Input& input) {
  const Manifests& manifests = cluster.manifests();
  const AppliedWorkloads applied = applied_workloads(input);
  std::map<WorkloadName, std::vector<PodId>> pods_by_workload = pods_of_applied(cluster, applied);
  const HorizontalAutoscalers autoscalers = horizontal_autoscalers(input);
  std::deque<ControllerStart> starts;
  std::int64_t wanted = 0;
  for (const auto& [name, position] : applied) {
    const api::Workload& workload = *manifests.find_workload(name);
    const api::Workload* earlier = manifests.earlier(name);
    const bool has_run = workload.finished || (earlier != nullptr && earlier->finished);
    if (speaker_for(name, manifests, applied) != name || (has_run && workload.meta.hook == api::Hook::none)) {
      continue;
    }
    ControllerStart& start = starts.emplace_back(cluster, input, position, std::move(pods_by_workload[name]));
    const api::Autoscaler* const* scaler = find_in(autoscalers, name);
    wanted += start.settle_replicas(scaler != nullptr && !lacks_scale(workload.kind) ? *scaler : nullptr);
    if (wanted > SimulatedCluster::most_made_pods) {
      return fail("{}", input.manifests[position].locate(
                            {.cause = fmt::format("the workloads ask for more than {} pods, which is the limit",
                                                  SimulatedCluster::most_made_pods)}));
    }
    BERTH_TRY(start.start());
  }
  cluster.controllers().hold_for_hooks();
  cluster.controllers().advance_parts();
  std::ranges::for_each(starts, &ControllerStart::reconcile);
  cluster.reconcile();
  return {};
}

}  // namespace berth
