#include "sim/simulated_cluster.h"

#include "sim/controllers/claims.h"
#include "sim/controllers/displacement.h"

namespace berth {

SimulatedCluster::SimulatedCluster(api::Pool& pool, const Configuration& configuration, std::uint64_t seed)
    : pool_(pool),
      admission_(pool),
      scheduler_(state_, configuration.make_profiles(state_), seed, configuration.extender_roles()),
      loop_(scheduler_, configuration.backoff) {}

Result<api::Pod> SimulatedCluster::pod_from_template(const api::Manifest& workload) const {
  const WorkloadName name = name_of(std::get<api::Workload>(workload.object));
  const api::PodTemplate& wanted = std::get<api::Workload>(workload.object).pod;
  api::Pod pod{.meta = {.name = name.owner.name,
                        .namespace_name = name.namespace_name,
                        .labels = wanted.labels,
                        .owner = Shared(name.owner)},
               .spec = wanted.spec,
               .eviction_blockers = wanted.eviction_blockers};
  std::vector<api::FieldError> unused;
  const Admission::Outcome admitted = admission_.admit(pod, workload.origin, unused);
  return admitted ? Result<api::Pod>(std::move(pod)) : fail("{}", workload.locate(admitted.error()));
}

void SimulatedCluster::set_date(api::Time now) {
  state_.set_date(now);
  admission_.set_date(now);
}

void SimulatedCluster::advance(Second now) {
  now_ = now;
  settle();
}

void SimulatedCluster::settle() {
  while (const std::optional<PodId> pod = stands_still() ? std::nullopt : kubelets_.take_ready(now())) {
    controllers_.observe(*pod);
    tell(PodChange::readiness_changed, *pod);
  }
}

void SimulatedCluster::reconcile() {
  if (!stands_still()) {
    controllers_.reconcile();
  }
}

void SimulatedCluster::start(PodId pod) {
  if (stands_still()) {
    return;
  }
  // Pods are scheduled far sooner than they become ready, so all of a rollout's surge finds the old pods still there.
  if (const Controller* owner = controllers_.owner_of(pod);
      owner != nullptr && (owner->startup_seconds || owner->is_rolling())) {
    kubelets_.start(pod, now() + owner->startup_seconds.value_or(0));
  }
  controllers_.observe(pod);
  tell(PodChange::readiness_changed, pod);
}

void SimulatedCluster::unbind(PodId pod) {
  state_.unplace(pod);
  note_unbound(pod);
}

void SimulatedCluster::replace(PodId pod) {
  replace_pod(state_, pod, creation_time());
  note_unbound(pod);
}

void SimulatedCluster::note_unbound(PodId pod) {
  if (!stands_still()) {
    kubelets_.stop(pod);
    controllers_.observe(pod);
  }
  tell(PodChange::replaced, pod);
}

bool SimulatedCluster::is_taken(const std::string& namespace_name, const std::string& name) const {
  const std::string key = namespace_name + "/" + name;
  return state_.find_pod(key) || manifests_.is_stateful_name(key);
}

// After every pod of the input that states a time.
api::Time SimulatedCluster::creation_time() const { return now_ ? (api::last_time / 2) + *now_ : api::not_yet; }

PodId SimulatedCluster::create(api::Pod pod, std::uint64_t arrival, Controller& owner) {
  pod.meta.created = creation_time();
  apply_ephemeral_claims(state_, pod);
  const PodId id = state_.add_pod(std::move(pod), arrival);
  controllers_.assign(id, &owner);
  tell(PodChange::created, id);
  return id;
}

void SimulatedCluster::destroy(PodId pod) {
  if (!now_) {  // Only a plan reports them.
    deleted_.push_back(state_.pod(pod).object.meta.key());
  }
  remove(pod, false);
}

void SimulatedCluster::remove(PodId pod, bool owner_reacts) {
  tell(PodChange::deleting, pod);
  if (!stands_still()) {
    kubelets_.stop(pod);
    controllers_.forget(pod, owner_reacts);
    manifests_.set_written(pod, {});
  }
  if (const PodRecord& record = state_.pod(pod); record.node && now_) {  // Its claims go some time after it.
    release_claims(state_, record.object);
  }
  state_.remove_pod(pod);
}

void SimulatedCluster::tell(PodChange event, PodId pod) const {
  if (watcher_) {
    watcher_(event, pod);
  }
}

}  // namespace berth
