#include "sim/controllers/controller.h"

#include <algorithm>

#include "api/custom_workload.h"
#include "base/stable_hash.h"
#include "sim/admission/apply_policy.h"
#include "sim/controllers/displacement.h"

namespace berth {

bool could_be(const api::Pod& pod, const api::Pod& made, const api::PodTemplate& wanted) {
  const api::PodSpec& have = *pod.spec;
  const api::PodSpec& want = *made.spec;
  const auto has_container = [&](const api::Container& container) {
    return std::ranges::any_of(have.containers->list, [&](const api::Container& other) {
      return other.name == container.name && other.image == container.image && other.requests == container.requests &&
             other.limits == container.limits && other.ports == container.ports;
    });
  };
  const auto has_toleration = [&](const api::Toleration& toleration) {
    return std::ranges::count(*have.tolerations, toleration) > 0;
  };
  const auto has_volume = [&](const api::PodVolume& volume) { return std::ranges::count(*have.volumes, volume) > 0; };
  // The API server writes matchLabelKeys into a constraint's selector.
  const auto same_spread = [](api::SpreadConstraint a, const api::SpreadConstraint& b) {
    a.selector = a.match_label_keys.empty() ? a.selector : b.selector;
    return a == b;
  };
  const bool is_pinned = pod.meta.owner->kind == api::WorkloadKind::daemon_set;
  const bool has_same_needs = std::ranges::all_of(want.containers->list, has_container) &&
                              std::ranges::all_of(*want.volumes, has_volume) &&
                              have.containers->pod_requests == want.containers->pod_requests &&
                              have.containers->host_network == want.containers->host_network;
  const bool has_same_rules =
      std::ranges::all_of(*wanted.spec->tolerations, has_toleration) && have.pod_terms == want.pod_terms &&
      have.directives == want.directives && std::ranges::equal(*have.spread, *want.spread, same_spread) &&
      have.node_rules->selector == want.node_rules->selector && (is_pinned || have.node_rules == want.node_rules);
  return has_same_needs && has_same_rules && api::Selector(*wanted.labels).matches(*pod.meta.labels) &&
         pod.priority() == made.priority() && have.handling->scheduler_name == want.handling->scheduler_name &&
         have.handling->runtime_class == want.handling->runtime_class && have.handling->claims == want.handling->claims;
}

bool is_ready(const ClusterState& cluster, PodId pod) {
  const PodRecord& record = cluster.pod(pod);
  const auto is_down = [](const api::Taint& taint) {
    return taint.key == api::not_ready_taint || taint.key == api::unreachable_taint;
  };
  return record.node && !record.object.status.unready &&
         std::ranges::none_of(cluster.nodes()[*record.node].taints, is_down);
}

std::unique_ptr<Controller> make_controller(ControllerClient& client, api::Workload workload, api::Origin origin,
                                            std::uint64_t position) {
  static constexpr auto by_kind = std::to_array<std::pair<api::WorkloadKind, decltype(&make_controller)>>({
      {api::WorkloadKind::stateful_set, make_stateful_set_controller},
      {api::WorkloadKind::daemon_set, make_daemon_set_controller},
  });
  const auto* own = std::ranges::find(by_kind, workload.kind, [](const auto& entry) { return entry.first; });
  const auto make = own != by_kind.end() && !workload.part ? own->second : make_replica_controller;
  return make(client, std::move(workload), std::move(origin), position);
}

Controller::Controller(ControllerClient& client, api::Workload workload, api::Origin origin, std::uint64_t position)
    : client_(client),
      workload_(std::move(workload)),
      origin_(std::move(origin)),
      next_arrival_(arrival_at(position)) {}

bool Controller::is_hook() const {
  return workload_.kind == api::WorkloadKind::job &&
         (workload_.meta.hook != api::Hook::none ||
          (workload_.part && workload_.part->is_awaited && !workload_.queue_labels));
}

bool Controller::is_current(const api::Pod& pod) const {
  using enum api::WorkloadKind;
  if (workload_.part && !model_) {  // What its operator has made differs from it in ways that berth does not know.
    const api::Workload* earlier = client_.manifests().earlier(name_of(workload_));
    return workload_.kind == job || (workload_.strategy == api::UpdateStrategy::on_delete && !workload_.restarted) ||
           (earlier != nullptr && !workload_.restarted && is_same_template(earlier->pod, workload_.pod));
  }
  if (model_ || workload_.paused ||
      (workload_.kind != deployment && workload_.kind != stateful_set && workload_.kind != daemon_set)) {
    return true;  // These leave their pods alone when the template changes.
  }
  if (workload_.restarted) {
    return false;
  }
  const api::Workload* maker = client_.manifests().earlier({pod.meta.namespace_name, *pod.meta.owner});
  if (maker != nullptr) {
    return is_same_template(maker->pod, workload_.pod) && has_update_revision(pod.meta, *maker).value_or(true);
  }
  // Without its ReplicaSet, a pod may be of the Deployment's earlier template, or of one before that.
  const api::Workload* earlier = client_.manifests().earlier(name_of(workload_));
  api::Pod made = draft(without_policy_labels(*pod.meta.labels), *pod.meta.owner);
  std::vector<api::FieldError> already_reported;
  return earlier != nullptr && is_same_template(earlier->pod, workload_.pod) &&
         (earlier->is_rolled_out ||
          (client_.admission().admit(made, origin_, already_reported) && could_be(pod, made, workload_.pod)));
}

std::vector<PodId> Controller::pods() const {
  std::vector<PodId> all;
  for (const std::set<PodId>* some : {&current_.ready, &current_.unready, &old_.ready, &old_.unready}) {
    all.insert(all.end(), some->begin(), some->end());
  }
  return all;
}

void Controller::adopt(const std::vector<PodId>& pods) {
  for (const PodId pod : pods) {
    file(pod, is_current(client_.state().pod(pod).object) ? current_ : old_);
  }
  is_rolling_ = old_.size() > 0;
  start();
  has_pods_to_replace_ = replaces_old_pods();
}

void Controller::scale(std::int64_t replicas) {
  workload_.replicas = replicas;
  start();
  reconcile();
}

std::optional<Controller::Rollout> Controller::rollout() const {
  if (!is_rolling_) {
    return std::nullopt;
  }
  return Rollout{.updated = current_.ready.size(),
                 .outdated = static_cast<std::size_t>(old_.size()),
                 .sample = current_.ready.empty() ? std::nullopt : std::optional(*current_.ready.begin()),
                 .is_unfinished = has_pods_to_replace_ && (!current_.unready.empty() || unmade() > 0)};
}

void Controller::file(PodId pod, Generation& generation) {
  const bool ready = is_ready(client_.state(), pod);
  (ready ? generation.unready : generation.ready).erase(pod);
  (ready ? generation.ready : generation.unready).insert(pod);
}

void Controller::observe(PodId pod) { file(pod, old_.contains(pod) ? old_ : current_); }

void Controller::forget(PodId pod) {
  for (Generation* generation : {&current_, &old_}) {
    generation->ready.erase(pod);
    generation->unready.erase(pod);
  }
}

std::size_t Controller::unmade() const {
  const std::int64_t made = current_.size() + (workload_.strategy == api::UpdateStrategy::on_delete ? old_.size() : 0);
  return static_cast<std::size_t>(std::max<std::int64_t>(0, workload_.replicas - made));
}

api::Pod Controller::draft(api::Labels added_labels, api::Owner owner) const {
  if (model_) {
    api::Pod pod = fresh_copy(*model_, "");
    added_labels.fill_from(*pod.meta.labels);
    pod.meta.labels = client_.pool().labels(std::move(added_labels));
    return pod;
  }
  added_labels.fill_from(*workload_.pod.labels);
  return {.meta = {.namespace_name = workload_.meta.namespace_name,
                   .labels = client_.pool().labels(std::move(added_labels)),
                   .owner = client_.pool().owners(std::move(owner)),
                   .part_of = workload_.meta.part_of},
          .spec = workload_.pod.spec,
          .node_name = workload_.pod.node_name,
          .eviction_blockers = workload_.pod.eviction_blockers};
}

api::Pod Controller::admitted(api::Pod pod) {
  std::vector<api::FieldError> already_reported;
  if (const auto outcome = model_ ? Admission::Outcome() : client_.admission().admit(pod, origin_, already_reported);
      !outcome && lasting_refusal_.empty()) {
    lasting_refusal_ = outcome.error().to_string();
  }
  return pod;
}

bool Controller::accepts(const Result<>& by_quotas) {
  refusal_ = lasting_refusal_;
  if (refusal_.empty() && !by_quotas) {
    refusal_ = by_quotas.error().message;
    client_.wait_for_quota(*this);
  }
  return refusal_.empty();
}

std::optional<PodId> Controller::create(api::Pod pod, std::string name, bool is_outdated) {
  pod.meta.name = std::move(name);
  if (!accepts(client_.quotas().check_creation(pod))) {
    return std::nullopt;
  }
  const PodId id = client_.create(std::move(pod), next_arrival_++, *this);
  file(id, is_outdated ? old_ : current_);
  return id;
}

std::string Controller::free_name(const std::string& stem) const {
  std::string name = stem;
  const std::string& namespace_name = workload_.meta.namespace_name;
  for (std::size_t attempt = 1; client_.is_taken(namespace_name, name); ++attempt) {
    // A StatefulSet that is called `stem` wants all the names that end in a number.
    const bool needs_letter = client_.manifests().is_stateful_name(fmt::format("{}/{}-1", namespace_name, stem));
    name = fmt::format("{}-{}{}", stem, needs_letter ? "x" : "", attempt);
  }
  return name;
}

std::string Controller::revision(std::string_view label) const {
  const auto revision_of = [&](PodId pod) {
    const std::string* value = client_.state().pod(pod).object.meta.labels->find(label);
    return value != nullptr ? *value : "";
  };
  if (current_.size() > 0 && !revision_of(current_.any()).empty()) {
    return revision_of(current_.any());
  }
  std::uint64_t hash = stable_hash(0, workload_.meta.name);
  if (old_.size() > 0) {
    hash = stable_hash(hash, revision_of(old_.any()));
  }
  return fmt::format("{:010x}", hash >> 24U);
}

}  // namespace berth
