// How a LiveScheduler decides pods and sees their bindings through.

#include <spdlog/spdlog.h>

#include "base/overloaded.h"
#include "base/stable_hash.h"
#include "base/text.h"
#include "daemon/live_scheduler.h"
#include "daemon/peers/peering.h"

namespace berth {
namespace {

/// All that a queueing hint goes by. A nominated pod is like no other.
std::uint64_t signature_of(const PodRecord& pod, std::span<const std::string_view> refused_by) {
  std::uint64_t signature = stable_hash(pod.shape->serial, pod.nominated ? pod.object.meta.name : "");
  for (const std::string_view plugin : refused_by) {
    signature = stable_hash(signature, plugin);
  }
  return signature;
}

}  // namespace

LiveScheduler::LiveScheduler(Configuration configuration, std::uint64_t seed, std::chrono::milliseconds flush_interval,
                             const peers::Settings* peers)
    : peering_(peers != nullptr ? std::make_unique<Peering>(*this, *peers, configuration.profiles) : nullptr),
      scheduler_(cluster_, std::move(configuration.profiles), seed, configuration.extender_roles()),
      queue_(configuration.backoff, scheduler_.sharing()),
      flush_interval_(flush_interval) {
  // Preemption by priority alone cannot go in a circle, and is left exactly as kube-scheduler has it.
  if (!scheduler_.profiles().front().arbiter.empty()) {
    scheduler_.limit_preemption([this](const PodRecord& pod) { return preemption_limiter_.why_not(*pod.shape, now_); });
  }
}

LiveScheduler::~LiveScheduler() = default;

void LiveScheduler::time_phases(Instant (*clock)()) {
  scheduler_.watch_phases([this, clock](Phase phase) {
    const Instant now = clock();
    phases_[index(phase)] += now - std::exchange(phase_began_, now);
  });
}

void LiveScheduler::become_shadow(Metrics& metrics, std::chrono::milliseconds settling_time) {
  shadow_.emplace(cluster_, scheduler_, metrics, settling_time);
}

void LiveScheduler::set_time(Instant now) {
  now_ = now;
  queue_.set_time(now);
}

// No event tells of a sample that goes stale.
void LiveScheduler::set_time_of_day(api::Time now) {
  constexpr api::Time interval = 30;
  cluster_.set_time(now);
  if (now >= next_load_check_) {
    next_load_check_ = now + interval;
    queue_.notify(Changes::load);
  }
}

void LiveScheduler::advance(Instant now) {
  set_time(now);
  if (shadow_) {
    shadow_->advance(now);
  }
  if (now >= next_volume_check_) {
    check_volume_waits(now);
  }
  if (now >= next_flush_) {
    next_flush_ = now + flush_interval_;
    queue_.notify(Changes::any);
    preemption_limiter_.forget_old(now);
  }
  if (std::exchange(have_quotas_changed_, false)) {
    queue_.reassign_lanes();
  }
  if (peering_) {
    peering_->advance();
  }
  queue_.release(now);
  admit_to_extenders();
}

Instant LiveScheduler::next_deadline() const {
  if (!consultation_ && !awaiting_extenders_.empty()) {
    return {};
  }
  return std::min({next_flush_, next_volume_check_, queue_.next_release().value_or(Instant::max()),
                   peering_ ? peering_->next_deadline() : Instant::max()});
}

std::optional<LiveScheduler::Attempt> LiveScheduler::schedule_next(Instant now) {
  set_time(now);
  if (!has_next()) {
    return std::nullopt;
  }
  const std::optional<PodId> id = queue_.active() > 0 ? queue_.pop() : queue_.pop_woken();
  phase_began_ = now;
  phases_ = {};
  if (peering_) {
    return peering_->schedule(*id);
  }
  const bool needs_extenders = !extenders_of(*id).empty() && !scheduler_.gang_of(*id);
  return needs_extenders ? schedule_with_extenders(*id, now) : conclude(*id, scheduler_.schedule(*id), now);
}

LiveScheduler::Attempt LiveScheduler::conclude(PodId id, Decision decision, Instant now) {
  const Attempt attempt{.profile = scheduler_name_of(id),
                        .journey = note_attempt(id, now),
                        .is_placed = decision.node.has_value() || decision.is_deferred,
                        .victims = decision.victims().size()};
  follow(id, decision, false, now);
  for (Companion& companion : decision.companions) {
    queue_.take(companion.pod);
    note_attempt(companion.pod, now);
    follow(companion.pod, companion.decision, true, now);
  }
  return attempt;
}

const Journey& LiveScheduler::note_attempt(PodId id, Instant now) {
  Journey& journey = journeys_[id];
  journey = {
      .attempts = journey.attempts + 1,
      .first_tried = journey.attempts == 0 ? now : journey.first_tried,
      .active = std::max(queue_.active_since(id), journey.tried),  // One of a gang is tried without being active.
      .tried = now,
      .phases = phases_};
  refusals_.erase(id);
  return journey;
}

void LiveScheduler::follow(PodId id, Decision& decision, bool is_companion, Instant now) {
  if (consultation_ && consultation_->is_answered && find(consultation_->pod) == id) {
    consultation_.reset();  // It has become part of a gang since it was put to the extenders.
  }
  for (const Write& write : decision.writes) {
    carry_out(write, id, now);
  }
  if (decision.frees_nominated_room) {
    queue_.notify(Changes::pod_left);
  }
  if (decision.node) {
    notify(Changes::pod_placed, cluster_.pod(id));
    return;
  }
  if (decision.is_deferred) {
    enqueue(id);
    return;
  }
  const std::string_view reason = decision.is_error ? "SchedulerError" : "Unschedulable";
  const std::string& why_not = decision.remedy.why_not;
  std::string message = why_not.empty() ? std::move(decision.message) : decision.message + " preemption: " + why_not;
  if (!is_companion || doings_[index(id)].verdict != api::verdict_digest(reason, message)) {
    report_failure(id, reason, std::move(message));
  }
  if (std::exchange(doings_[index(id)].owes_nomination, false)) {
    write_nomination(id, cluster_.pod(id).nominated);
  }
  queue_.park(id, decision.helped_by, now, signature_of(cluster_.pod(id), decision.refused_by));
  refusals_[id] = std::move(decision.refused_by);
}

void LiveScheduler::carry_out(const Write& write, PodId cause, Instant now) {
  std::visit(Overloaded{
                 [&](const BindPod& binding) { bind_if_ready(binding.pod); },
                 [&](const ReserveClaim& reservation) { prepare_claim(reservation, cause); },
                 [&](const FreeClaim& freeing) { free_claim(freeing, cause); },
                 [&](const NominatePod& nominate) { write_nomination(nominate.pod, nominate.node); },
                 [&](const EvictPod& eviction) { evict(eviction.pod, cause); },
                 [&](const AwaitVolumes& wait) {
                   volume_waits_[cause].deadline = now + wait.timeout;
                   next_volume_check_ = std::min(next_volume_check_, now + wait.timeout);
                 },
                 [&](const auto& volume_write) { prepare_volume(volume_write, cause); },
             },
             write);
}

void LiveScheduler::write_nomination(PodId id, std::optional<NodeId> node) {
  commands_.emplace_back(command::SetStatus{.pod = reference_to(id),
                                            .change = {.nominated_node = node ? cluster_.nodes().name(*node) : ""}});
}

void LiveScheduler::bind_if_ready(PodId id) {
  if (volume_waits_.contains(id) || claim_waits_.contains(id) || (peering_ && peering_->propose(id))) {
    return;
  }
  doings_[index(id)].ticket = send(binding_of(id));
}

command::Bind LiveScheduler::binding_of(PodId id) {
  const NodeId node = cluster_.pod(id).node.value();
  const api::Pod& pod = cluster_.pod(id).object;
  command::Bind binding{.pod = reference_to(id),
                        .version = pod.version,
                        .node = cluster_.nodes().name(node),
                        .scheduler_name = scheduler_name_of(id),
                        .journey = journeys_[id]};
  const ZoneReport* zones = find_in(cluster_.zone_reports(), binding.node);
  binding.keeps_order = zones != nullptr && zones->topology.rejects_pods();
  for (std::size_t position = 0; position < scheduler_.extenders().size(); ++position) {
    if (const Extender& extender = scheduler_.extenders()[position];
        !extender.bind.empty() && extender.is_interested_in(pod)) {
      binding.extender = position;
    }
  }
  return binding;
}

std::uint64_t LiveScheduler::send(command::Bind bind) {
  ++open_bindings_;
  bind.ticket = ++tickets_;
  if (peering_) {
    peering_->open_tickets_.insert(bind.ticket);
  }
  commands_.emplace_back(std::move(bind));
  return tickets_;
}

void LiveScheduler::take(const news::BindEnded& ended, Instant now) {
  using Outcome = news::BindEnded::Outcome;
  --open_bindings_;
  set_time(now);
  if (peering_) {
    peering_->note_ended(ended);
  }
  const auto id =
      ended.outcome == Outcome::bound || ended.outcome == Outcome::overtaken ? std::nullopt : find(ended.bind.pod);
  if (!id || !cluster_.pod(*id).object.node_name.empty() || doings_[index(*id)].ticket != ended.bind.ticket) {
    return;
  }
  withdraw(*id, ended.outcome == Outcome::refused ? "binding rejected: " + ended.reason : "", now);
  if (ended.outcome == Outcome::stale && cluster_.pod(*id).object.version != ended.bind.version) {
    enqueue(*id);  // We have the change already, so there is nothing to wait for.
  }
}

void LiveScheduler::unassume(PodId id) {
  end_volume_wait(id);
  claim_waits_.erase(id);
  notify(Changes::pod_left, cluster_.pod(id));
  cluster_.unplace(id);
  // A preemptor keeps its claim on the room that was made for it.
  if (const api::Pod& pod = cluster_.pod(id).object; !pod.meta.terminating) {
    cluster_.nominate(id, cluster_.nodes().find(pod.status.nominated_node));
  }
}

void LiveScheduler::withdraw(PodId id, std::string failure, Instant now) {
  unreserve_claims(id);
  unassume(id);
  if (peering_) {
    peering_->note_withdrawn(id);
  }
  if (cluster_.pod(id).object.meta.terminating) {
    return;
  }
  if (!failure.empty()) {
    spdlog::warn("{}: {}", cluster_.pod(id).object.meta.key(), printable(failure));
    report_failure(id, "SchedulerError", std::move(failure));
  }
  queue_.back_off(id, scheduler_.rank(id), now);
}

// The victim counts as terminating from now on, or the preemptor could evict others before the watch reports it.
void LiveScheduler::evict(PodId victim, PodId preemptor) {
  if (std::exchange(doings_[index(victim)].evicting, true)) {
    return;
  }
  commands_.emplace_back(command::Evict{.pod = reference_to(victim),
                                        .preemptor = reference_to(preemptor),
                                        .node = cluster_.nodes().name(cluster_.pod(victim).node.value()),
                                        .scheduler_name = scheduler_name_of(preemptor)});
  if (!scheduler_.profiles().front().arbiter.empty() &&
      preemption_limiter_.record(*cluster_.pod(preemptor).shape, *cluster_.pod(victim).shape, now_)) {
    spdlog::warn("{}: its owner's pods preempt and are preempted in a circle; they may not preempt for a while",
                 cluster_.pod(preemptor).object.meta.key());
  }
  update_pod(victim, cluster_.pod(victim).object);
}

void LiveScheduler::take(const news::EvictionFailed& failed, Instant now) {
  hurries_from_ = now + queue_.backoff().initial;  // Or the preemptor would ask again as fast as it is refused.
  if (const auto id = find(failed.pod); id && std::exchange(doings_[index(*id)].evicting, false)) {
    api::Pod spared = cluster_.pod(*id).object;
    spared.meta.terminating = doings_[index(*id)].is_terminating;
    update_pod(*id, std::move(spared));
  }
  queue_.notify(Changes::pod_left);  // So that the preemptor tries again.
}

void LiveScheduler::report_failure(PodId id, std::string_view reason, std::string message) {
  commands_.emplace_back(Event{.reason = Event::Reason::failed_scheduling,
                               .pod = reference_to(id),
                               .note = message,
                               .scheduler_name = scheduler_name_of(id)});
  const std::uint64_t verdict = api::verdict_digest(reason, message);
  if (const std::uint64_t before = std::exchange(doings_[index(id)].verdict, verdict); before != verdict) {
    commands_.emplace_back(command::SetStatus{
        .pod = reference_to(id),
        .change = {.condition = NotScheduled{
                       .reason = std::string(reason), .message = std::move(message), .is_transition = before == 0}}});
  }
}

// The next attempt writes the condition and the nomination again, and is brought forward for that.
void LiveScheduler::take(const news::StatusFailed& failed, Instant now) {
  const auto id = find_waiting(failed.pod);
  if (!id || scheduler_.profile_of(cluster_.pod(*id).object) == nullptr) {
    return;
  }
  doings_[index(*id)].verdict = cluster_.pod(*id).object.status.verdict;
  doings_[index(*id)].owes_nomination = true;
  queue_.back_off(*id, scheduler_.rank(*id), now);
}

}  // namespace berth
