#include "serve/live_scheduler.h"

namespace berth {

LiveScheduler::LiveScheduler(const Configuration& configuration, std::uint64_t seed,
                             std::chrono::milliseconds flush_interval, const MakeCoordinator& make_coordinator)
    : cluster_(configuration.features),
      scheduler_(cluster_, configuration.make_profiles(cluster_), seed, configuration.extender_roles()),
      loop_(scheduler_, configuration.backoff),
      pods_(scheduler_, loop_, [this](PodId pod) { return coordinator_->owns(pod); }),
      binding_(scheduler_, loop_, pods_, coordinator_, now_),
      coordinator_(make_coordinator(parts())),
      handlers_(parts(), *coordinator_),
      flush_interval_(flush_interval) {}

LiveParts LiveScheduler::parts() {
  return {.cluster = cluster_, .scheduler = scheduler_, .loop = loop_, .pods = pods_, .binding = binding_, .now = now_};
}

std::vector<const api::Kind*> LiveScheduler::plugin_kinds() const {
  std::vector<const api::Kind*> kinds;
  for (const Profile& profile : scheduler_.profiles()) {
    kinds.insert(kinds.end(), profile.kinds.begin(), profile.kinds.end());
  }
  return kinds;
}

void LiveScheduler::write_statuses() {
  for (const Profile& profile : scheduler_.profiles()) {
    std::ranges::for_each(profile.status_plugins, [this](StatusPlugin* plugin) { plugin->write_statuses(binding_); });
  }
}

void LiveScheduler::time_phases(Instant (*clock)()) {
  scheduler_.cycle().watch_phases([this, clock](Phase phase) {
    const Instant now = clock();
    phases_[index(phase)] += now - std::exchange(phase_began_, now);
  });
}

void LiveScheduler::set_time(Instant now) {
  now_ = now;
  loop_.queue().set_time(now);
}

// No event tells of a measurement that goes stale.
void LiveScheduler::set_time_of_day(api::Time now) {
  constexpr api::Time interval = 30;
  if (cluster_.time() == now) {
    return;
  }
  cluster_.set_time(now);
  for (const std::unique_ptr<StateExtension>& extension : cluster_.extensions()) {
    if (const std::string_view kind = extension->expire(); !kind.empty()) {
      loop_.notify(ClusterEvent{.kind = kind, .action = ActionType::remove});
    }
  }
  if (now < next_staleness_check_) {
    return;
  }
  next_staleness_check_ = now + interval;
  for (const api::Kind* kind : plugin_kinds()) {
    if (kind->is_measurement) {
      loop_.notify(ClusterEvent{.kind = kind->name, .action = ActionType::update});
    }
  }
}

void LiveScheduler::take(StoredObject stored, Instant now) {
  set_time(now);
  handlers_.take(std::move(stored));
}

void LiveScheduler::take(const event::ExtendersAnswered& answer, Instant now) {
  set_time(now);
  coordinator_->extenders_answered(answer);
}

void LiveScheduler::advance(Instant now) {
  set_time(now);
  binding_.advance();
  if (now >= next_flush_) {
    next_flush_ = now + flush_interval_;
    loop_.notify(cluster_event::wildcard);
    binding_.forget_old_preemptions();
  }
  coordinator_->advance();
  loop_.queue().release(now);
}

Instant LiveScheduler::next_deadline() const {
  return std::min({next_flush_, binding_.next_deadline(), coordinator_->next_deadline(),
                   queue().next_release().value_or(Instant::max())});
}

std::optional<Metrics::Decided> LiveScheduler::schedule_next(Instant now) {
  set_time(now);
  if (!has_next()) {
    return std::nullopt;
  }
  phase_began_ = now;
  phases_ = {};
  std::optional<Metrics::Decided> attempt;
  const auto decide = [this, &attempt](PodId id) {
    std::optional<Decisions> decisions = coordinator_->decide(id);
    if (decisions) {
      attempt = {.profile = pods_.scheduler_name_of(id),
                 .queued_info = note_attempt(id),
                 .is_placed = decisions->front().node.has_value() || decisions->front().is_deferred,
                 .victims = victims_of(*decisions).size()};
      std::ranges::for_each(std::span(*decisions).subspan(1),
                            [this](const Decision& other) { note_attempt(other.pod); });
    }
    return decisions;
  };
  loop_.schedule_next(decide, binding_, now);
  return attempt;
}

const QueuedPodInfo& LiveScheduler::note_attempt(PodId id) {
  std::optional<QueuedPodInfo>& queued_info = pods_.record(id).queued_info;
  const QueuedPodInfo before = queued_info.value_or(QueuedPodInfo{.first_tried = now_});
  // One of a gang is tried without being active.
  return queued_info.emplace(QueuedPodInfo{.attempts = before.attempts + 1,
                                           .first_tried = before.first_tried,
                                           .active = std::max(queue().active_since(id), before.tried),
                                           .tried = now_,
                                           .phases = phases_});
}

}  // namespace berth
