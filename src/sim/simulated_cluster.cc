#include "sim/simulated_cluster.h"

#include "sim/autoscalers/node_autoscaling.h"
#include "sim/controllers/budgets.h"
#include "sim/controllers/claims.h"
#include "sim/controllers/displacement.h"
#include "sim/kueue/queues.h"
#include "sim/pod_template.h"

namespace berth {

SimulatedCluster::SimulatedCluster(api::Pool& pool, const Configuration& configuration, std::uint64_t seed)
    : pool_(pool),
      admission_(pool),
      state_(configuration.features),
      scheduler_(state_, configuration.make_profiles(state_), seed, configuration.extender_roles()),
      loop_(scheduler_, configuration.backoff),
      autoscaling_(std::make_unique<scaling::NodeAutoscaling>(*this)),
      queues_(std::make_unique<kueue::Queues>(*this)) {}

SimulatedCluster::~SimulatedCluster() = default;

Result<api::Pod> SimulatedCluster::pod_from_template(const api::Manifest& workload) const {
  const WorkloadName name = name_of(std::get<api::Workload>(workload.object));
  const api::PodTemplate& wanted = std::get<api::Workload>(workload.object).pod;
  api::Pod pod{.meta = {.name = name.owner.name,
                        .namespace_name = name.namespace_name,
                        .labels = wanted.labels,
                        .owner = Shared(name.owner),
                        .part_of = std::get<api::Workload>(workload.object).meta.part_of},
               .spec = wanted.spec,
               .eviction_blockers = wanted.eviction_blockers};
  std::vector<api::FieldError> unused;
  const Admission::Outcome admitted = admission_.admit(pod, workload.origin, unused);
  return admitted ? Result<api::Pod>(std::move(pod)) : fail("{}", workload.locate(admitted.error()));
}

void SimulatedCluster::observe_present_state() {
  quotas_.trust_statuses();
  for (const PodId pod : state_.all_pods()) {
    other_schedulers_.observe(state_.pod(pod).object);
    kubelets_.adopt(pod);
  }
}

void SimulatedCluster::set_date(api::Time now) {
  state_.set_date(now);
  admission_.set_date(now);
}

void SimulatedCluster::advance(Second now) {
  now_ = now;
  make_ready();
}

Shortfalls SimulatedCluster::shortfalls() const {
  Shortfalls all{.not_running = rejected_};
  std::ranges::copy(std::views::values(refused_), std::back_inserter(all.not_created));
  successors_.report(all.not_created);
  queues_->report(all.not_created);
  for (const std::unique_ptr<Controller>& controller : controllers_.all()) {
    if (controller->unmade() > 0) {
      all.not_created.push_back({.workload = name_of(controller->workload()),
                                 .count = controller->unmade(),
                                 .refusal = controller->refusal()});
    }
  }
  for (const auto& [pod, failure] : kubelets_.failures()) {
    all.not_running.push_back(failed(pod, failure));
  }
  return all;
}

std::optional<FailedPod> SimulatedCluster::failure_of(PodId pod) const {
  if (const StartFailure* known = find_in(kubelets_.failures(), pod)) {
    return failed(pod, *known);
  }
  const PodRecord& record = state_.pod(pod);
  const std::optional<StartFailure> failure =
      record.node && record.object.node_name.empty() ? start_failure(state_, pod) : std::nullopt;
  return failure ? std::optional(failed(pod, *failure)) : std::nullopt;
}

FailedPod SimulatedCluster::failed(PodId pod, StartFailure failure) const {
  const PodRecord& record = state_.pod(pod);
  return {.workload = workload_of(record.object.meta),
          .pod = record.object.meta.key(),
          .node = state_.nodes().name(record.node.value()),
          .failure = std::move(failure)};
}

std::optional<std::int64_t> SimulatedCluster::replicas_of(const WorkloadName& workload) const {
  const Controller* controller = controllers_.of(workload);
  const api::Workload* known = controller != nullptr ? &controller->workload() : manifests_.earlier(workload);
  return known != nullptr ? std::optional(known->replicas) : std::nullopt;
}

Result<api::Pod> SimulatedCluster::sibling_of(PodId pod) const {
  const Controller* owner = controllers_.owner_of(pod);
  if (const std::string refusal = owner != nullptr ? owner->lasting_refusal_of(pod) : ""; !refusal.empty()) {
    return fail("{}", refusal);
  }
  return successor_of(*this, state_.pod(pod).object);
}

Result<api::Pod> SimulatedCluster::replacement_of(PodId pod) const {
  Result<api::Pod> made = sibling_of(pod);
  BERTH_TRY(made);
  if (!made->node_name.empty()) {
    return fail("its template names the node {}, so it can run on no other", made->node_name);
  }
  BERTH_TRY(quotas_.check(*made, &state_.pod(pod).object));
  return made;
}

bool SimulatedCluster::settle() {
  if (stands_still()) {
    return finish_terminations();
  }
  const bool has_stepped = finish_terminations() || make_ready() || successors_.end_back_off() ||
                           controllers_.advance_parts() || controllers_.release_next();
  disruptions_.update_statuses();
  return has_stepped;
}

bool SimulatedCluster::finish_terminations() {
  const std::map<PodId, bool> gone = departing_;
  for (const auto& [pod, is_replaced] : gone) {
    if (!is_replaced) {
      discard(pod);
    }
  }
  for (const auto& [pod, is_replaced] : std::exchange(departing_, {})) {
    replace(pod);
  }
  return !gone.empty();
}

bool SimulatedCluster::make_ready() {
  kubelets_.attach_disks(now());
  bool has_changed = false;
  while (const std::optional<PodId> pod = kubelets_.take_ready(now())) {
    observe(*pod);
    has_changed = true;
  }
  return has_changed;
}

Controller& SimulatedCluster::add_controller(std::unique_ptr<Controller> controller, const std::vector<PodId>& pods) {
  const WorkloadName name = name_of(controller->workload());
  successors_.forget(name);
  refused_.erase(name);
  return controllers_.add(std::move(controller), pods);
}

void SimulatedCluster::reconcile() {
  if (stands_still()) {
    return;
  }
  while (!running_hooks_.empty()) {
    const PodId pod = *running_hooks_.begin();
    if (Controller* owner = controllers_.owner_of(pod)) {
      owner->note_completed();
    } else if (state_.pod(pod).object.meta.hook == api::Hook::before) {
      controllers_.await_hook_pods(-1);
    }
    tell(PodChange::completed, pod);
    remove(pod, false);
  }
  while (std::optional<WaitingSuccessors::Successor> next = successors_.take_next()) {
    apply_ephemeral_claims(state_, next->pod);
    tell(PodChange::created, state_.add_pod(std::move(next->pod), next->arrival));
  }
  controllers_.reconcile();
}

void SimulatedCluster::note_refusal(const api::Meta& pod, const Error& refusal) {
  UncreatedPods& pods = refused_[workload_of(pod)];
  pods = {.workload = workload_of(pod), .count = pods.count + 1, .refusal = refusal.message};
}

std::optional<PodId> SimulatedCluster::submit(api::Pod pod, std::uint64_t arrival) {
  controllers_.await_hook_pods(pod.meta.hook == api::Hook::before ? 1 : 0);
  if (const Result<> allowed = quotas_.check_creation(pod); !allowed) {
    note_refusal(pod.meta, allowed.error());
    return std::nullopt;
  }
  apply_ephemeral_claims(state_, pod);
  const PodId id = state_.add_pod(std::move(pod), arrival);
  if (const std::optional<NodeId> node = state_.pod(id).node; !node || !state_.nodes().present().contains(*node)) {
    node ? void() : queues_->intercept(id, nullptr);
    return id;
  }
  if (std::optional<StartFailure> rejection = kubelet_rejection(state_, id)) {
    rejected_.push_back(failed(id, std::move(*rejection)));
    state_.remove_pod(id);
    return std::nullopt;
  }
  accept(id);
  return id;
}

bool SimulatedCluster::accept(PodId pod) {
  const Controller* owner = controllers_.owner_of(pod);
  const bool is_hook = owner != nullptr ? owner->is_hook() : state_.pod(pod).object.meta.hook != api::Hook::none;
  const bool is_accepted = kubelets_.accept(pod);
  if (is_accepted && is_hook) {
    running_hooks_.insert(pod);
  }
  return is_accepted;
}

void SimulatedCluster::start(PodId pod) {
  if (stands_still()) {
    return;
  }
  const Controller* owner = controllers_.owner_of(pod);
  // Pods are scheduled far sooner than they become ready, so all of a rollout's surge finds the old pods still there.
  if (accept(pod) && owner != nullptr && (owner->startup_seconds || owner->is_rolling())) {
    kubelets_.start(pod, now() + owner->startup_seconds.value_or(0));
  }
  observe(pod);
}

void SimulatedCluster::observe(PodId pod) {
  controllers_.observe(pod);
  successors_.note_ready(state_.pod(pod).object.meta);
  tell(PodChange::readiness_changed, pod);
}

void SimulatedCluster::unbind(PodId pod) {
  state_.unplace(pod);
  note_unbound(pod);
}

void SimulatedCluster::replace(PodId pod) {
  const PodRecord& record = state_.pod(pod);
  Result<api::Pod> made = replacement_of(pod);
  const bool may_wait = !stands_still() && !now_ && !record.object.meta.owner->ties_to_node();
  if (made && !(may_wait && successors_.is_delayed(made->meta))) {
    made->meta.created = creation_time();
    replace_pod(state_, pod, std::move(*made));
    note_unbound(pod);
    return;
  }
  if (Result<api::Pod> later = sibling_of(pod); may_wait && later && later->node_name.empty()) {
    release_claims(state_, record.object);
    queues_->await_successor(pod);
    if (controllers_.owner_of(pod) == nullptr) {
      successors_.add({.pod = std::move(*later), .arrival = record.arrival});
    }
  } else if (!stands_still() && !now_ &&
             (controllers_.owner_of(pod) == nullptr || later || record.object.meta.owner->ties_to_node())) {
    note_refusal(record.object.meta, made.error());
  }
  discard(pod);
}

bool SimulatedCluster::can_linger(PodId pod) const {
  const std::optional<NodeId> node = state_.pod(pod).node;
  return node && state_.nodes().present().contains(*node);
}

void SimulatedCluster::terminate(PodId pod, bool is_replaced) {
  api::Pod object = state_.pod(pod).object;
  object.meta.terminating = object.status.unready = object.status.preempted = true;
  state_.update_pod(pod, std::move(object));
  departing_[pod] = is_replaced;
  if (!stands_still()) {
    kubelets_.stop(pod);
    is_replaced ? controllers_.observe(pod) : controllers_.forget(pod, false);
  }
}

bool SimulatedCluster::evict(PodId pod, bool is_replaced) {
  const api::Pod& object = state_.pod(pod).object;
  if (!can_linger(pod) || object.meta.terminating) {
    is_replaced ? replace(pod) : discard(pod);
    return true;
  }
  const bool is_plan = !stands_still() && !now_;
  is_plan ? disruptions_.charge(pod) : charge_budgets(state_, pod);
  using enum api::WorkloadKind;
  // Only in a plan can a replacement wait for a quota by itself.
  if (const api::WorkloadKind kind = object.meta.owner->kind; !is_replaced || kind == stateful_set ||
                                                              kind == daemon_set || kind == job ||
                                                              (!is_plan && !quotas_.check(object))) {
    terminate(pod, is_replaced);
    return false;
  }
  // A ReplicaSet does not wait. The replacement takes the pod's name and claims, so a stand-in keeps the room.
  terminate(state_.add_pod(stand_in_for(state_, pod), state_.pod(pod).arrival), false);
  replace(pod);
  return false;
}

void SimulatedCluster::note_unbound(PodId pod) {
  if (!stands_still()) {
    kubelets_.stop(pod);
    running_hooks_.erase(pod);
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
  if (!now_) {
    made_.insert(id);
  }
  if (state_.pod(id).node) {
    accept(id);
  } else {
    queues_->intercept(id, &owner.workload());
  }
  tell(PodChange::created, id);
  return id;
}

void SimulatedCluster::destroy(PodId pod, Grace grace) {
  if (!now_ && !made_.contains(pod)) {  // Only a plan reports them.
    deleted_.push_back(state_.pod(pod).object.meta.key());
  }
  if (!now_) {
    disruptions_.charge(pod);
  }
  if (grace == Grace::overlaps && !now_ && can_linger(pod)) {
    terminate(pod, false);
  } else {
    remove(pod, false);
  }
}

void SimulatedCluster::remove(PodId pod, bool owner_reacts) {
  tell(PodChange::deleting, pod);
  departing_.erase(pod);
  if (!stands_still()) {
    kubelets_.stop(pod);
    running_hooks_.erase(pod);
    made_.erase(pod);
    queues_->forget(pod);
    controllers_.forget(pod, owner_reacts);
    controllers_.free_quota(state_.pod(pod).object.meta.namespace_name);
    successors_.note_gone(state_.pod(pod).object.meta);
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
