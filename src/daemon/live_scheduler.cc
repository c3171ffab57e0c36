#include "daemon/live_scheduler.h"

#include <spdlog/spdlog.h>

#include "api/resources.h"
#include "base/overloaded.h"
#include "base/text.h"

namespace berth {
namespace {

/// Parked pods are tried this often whatever happens, in case a change that could help them went unnoticed.
constexpr std::chrono::minutes flush_interval{5};

/// Makes an object that was only partly understood safe to go on with.
void quarantine(api::Object& object, const api::Complaint& problem) {
  if (auto* node = std::get_if<api::Node>(&object)) {
    node->allocatable = {};
  }
  auto* pod = std::get_if<api::Pod>(&object);
  if (pod == nullptr) {
    return;
  }
  api::PodSpec spec = *pod->spec;
  api::Handling handling = *spec.handling;
  handling.unsupported_needs.push_back(fmt::format("{} ({})", problem.field, problem.cause));
  spec.handling = Shared(std::move(handling));
  if (problem.field.contains("esources") || problem.field.contains("overhead")) {
    // What it holds is unknown, so it is taken to hold all of its node.
    api::Containers containers = *spec.containers;
    for (const std::string_view name : {api::cpu, api::memory, api::ephemeral_storage}) {
      containers.overhead[name] = api::Quantity::from_units(std::numeric_limits<std::int64_t>::max());
    }
    spec.containers = Shared(std::move(containers));
  }
  pod->spec = Shared(std::move(spec));
}

}  // namespace

PodReference LiveScheduler::reference_to(PodId id) const {
  const api::Meta& meta = cluster_.pod(id).object.meta;
  return {.namespace_name = meta.namespace_name, .name = meta.name, .uid = meta.uid};
}

std::optional<PodId> LiveScheduler::find(const PodReference& pod) const {
  const auto id = cluster_.find_pod(pod.key());
  return id && cluster_.pod(*id).object.meta.uid == pod.uid ? id : std::nullopt;
}

void LiveScheduler::take(StoredObject stored) {
  if (stored.problem && stored.exists) {
    spdlog::error("cannot understand {} {}: {}", api::kind_name(stored.object), api::meta_of(stored.object).key(),
                  printable(stored.problem->to_string()));
    quarantine(stored.object, *stored.problem);
  }
  if (auto* pod = std::get_if<api::Pod>(&stored.object)) {
    take_pod(std::move(*pod), stored.exists);
  } else if (auto* node = std::get_if<api::Node>(&stored.object)) {
    take_node(std::move(*node), stored.exists);
  } else {
    const std::uint64_t before = cluster_.catalog().sibling_version();
    const bool is_namespace = std::holds_alternative<api::Namespace>(stored.object);
    store(cluster_, std::move(stored.object), stored.exists);
    if (is_namespace || cluster_.catalog().sibling_version() != before) {
      queue_.notify(Changes::catalog);
    }
  }
}

void LiveScheduler::take_node(api::Node node, bool exists) {
  const auto id = cluster_.nodes().find(node.meta.name);
  if (id && exists && cluster_.nodes()[*id] == node) {
    return;  // A heartbeat.
  }
  store(cluster_, std::move(node), exists);
  queue_.notify(Changes::node);
}

void LiveScheduler::take_pod(api::Pod pod, bool exists) {
  auto id = cluster_.find_pod(pod.meta.key());
  const bool is_gone = !exists || pod.status.finished;
  if (id && (is_gone || cluster_.pod(*id).object.meta.uid != pod.meta.uid)) {
    remove_pod(*id);
    id.reset();
  }
  if (id) {
    update_pod(*id, std::move(pod));
  } else if (!is_gone) {
    const PodId added = cluster_.add_pod(std::move(pod), arrivals_++);
    doings_.resize(std::max(doings_.size(), index(added) + 1));
    doings_[index(added)] = {.verdict = cluster_.pod(added).object.status.verdict};
    cluster_.pod(added).node ? queue_.notify(Changes::pod_placed) : enqueue(added);
  }
}

void LiveScheduler::update_pod(PodId id, api::Pod pod) {
  if (doings_[index(id)].evicting) {
    pod.meta.terminating = true;
    pod.status.preempted = true;
  }
  const PodRecord& record = cluster_.pod(id);
  const bool changed = pod.spec != record.object.spec || pod.meta != record.object.meta;
  const std::optional<NodeId> node = record.node;
  const std::optional<NodeId> nominated = record.nominated;
  cluster_.update_pod(id, std::move(pod));
  if (record.node) {
    queue_.remove(id);
  } else if (changed) {
    enqueue(id);
  }
  if (record.node && (changed || record.node != node)) {
    queue_.notify(Changes::pod_placed | (node ? Changes::pod_left : Changes::none));
  }
  if (nominated && record.nominated != nominated) {
    queue_.notify(Changes::pod_left);
  }
}

void LiveScheduler::remove_pod(PodId id) {
  if (cluster_.pod(id).node || cluster_.pod(id).nominated) {
    queue_.notify(Changes::pod_left);
  }
  queue_.remove(id);
  cluster_.remove_pod(id);
}

void LiveScheduler::enqueue(PodId id) {
  const api::Pod& pod = cluster_.pod(id).object;
  // The API server itself marks a gated pod, and a change to its gates brings it here again.
  if (scheduler_.profile_of(pod) == nullptr || pod.meta.terminating || !pod.spec->handling->gates.empty()) {
    queue_.remove(id);
  } else {
    queue_.push(id, scheduler_.rank(id));
  }
}

void LiveScheduler::take(const news::BindEnded& ended, Instant now) {
  --open_bindings_;
  const auto id = ended.failure.empty() ? std::nullopt : find(ended.pod);
  if (!id || !cluster_.pod(*id).object.node_name.empty()) {
    return;
  }
  spdlog::warn("cannot bind {}: {}", ended.pod.key(), ended.failure);
  cluster_.unplace(*id);
  queue_.notify(Changes::pod_left);
  if (!cluster_.pod(*id).object.meta.terminating) {
    report_failure(*id, "SchedulerError", "binding rejected: " + ended.failure);
    queue_.back_off(*id, now);
  }
}

void LiveScheduler::take(const news::EvictionFailed& failed) {
  if (const auto id = find(failed.pod); id && std::exchange(doings_[index(*id)].evicting, false)) {
    api::Pod spared = cluster_.pod(*id).object;
    spared.meta.terminating = false;
    cluster_.update_pod(*id, std::move(spared));
  }
  queue_.notify(Changes::pod_left);  // So that the preemptor tries again.
}

void LiveScheduler::take(const news::StatusFailed& failed) {
  if (const auto id = find(failed.pod)) {
    doings_[index(*id)].verdict = cluster_.pod(*id).object.status.verdict;
  }
}

void LiveScheduler::advance(Instant now) {
  if (now >= next_flush_) {
    next_flush_ = now + flush_interval;
    queue_.notify(Changes::any);
  }
  queue_.release(now);
}

std::optional<LiveScheduler::Attempt> LiveScheduler::schedule_next(Instant now) {
  const auto id = queue_.pop();
  if (!id) {
    return std::nullopt;
  }
  Decision decision = scheduler_.schedule(*id);
  for (const Write& write : decision.writes) {
    carry_out(write, *id);
  }
  if (decision.node) {
    queue_.notify(Changes::pod_placed);
  } else {
    const std::string& why_not = decision.remedy.why_not;
    report_failure(*id, "Unschedulable",
                   why_not.empty() ? std::move(decision.message) : decision.message + " preemption: " + why_not);
    queue_.park(*id, decision.helped_by, now);
  }
  return Attempt{.profile = scheduler_.profile_of(cluster_.pod(*id).object)->scheduler_name,
                 .scheduled = decision.node.has_value()};
}

void LiveScheduler::carry_out(const Write& write, PodId cause) {
  std::visit(Overloaded{
                 [&](const BindPod& bind) {
                   ++open_bindings_;
                   commands_.emplace_back(
                       command::Bind{.pod = reference_to(bind.pod), .node = cluster_.nodes().name(bind.node)});
                 },
                 [&](const NominatePod& nominate) {
                   commands_.emplace_back(command::SetStatus{
                       .pod = reference_to(nominate.pod),
                       .change = {.nominated_node = nominate.node ? cluster_.nodes().name(*nominate.node) : ""}});
                   queue_.notify(nominate.node ? Changes::none : Changes::pod_left);
                 },
                 [&](const EvictPod& eviction) { evict(eviction.pod, cause); },
             },
             write);
}

// The victim counts as terminating from now on, or the preemptor could evict others before the watch reports it.
void LiveScheduler::evict(PodId victim, PodId preemptor) {
  if (std::exchange(doings_[index(victim)].evicting, true)) {
    return;
  }
  update_pod(victim, cluster_.pod(victim).object);
  commands_.emplace_back(command::Evict{
      .pod = reference_to(victim), .scheduler_name = cluster_.pod(preemptor).shape->spec->handling->scheduler_name});
}

void LiveScheduler::report_failure(PodId id, std::string_view reason, std::string message) {
  const std::uint64_t verdict = api::verdict_digest(reason, message);
  if (const std::uint64_t before = std::exchange(doings_[index(id)].verdict, verdict); before != verdict) {
    commands_.emplace_back(command::SetStatus{
        .pod = reference_to(id),
        .change = {.condition = NotScheduled{
                       .reason = std::string(reason), .message = std::move(message), .is_transition = before == 0}}});
  }
}

}  // namespace berth
