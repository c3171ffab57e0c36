#pragma once

#include <functional>
#include <memory>

#include "config/configuration.h"
#include "serve/event_handlers.h"
#include "serve/telemetry/metrics.h"

namespace berth {

/// The scheduler as a state machine: events go in, commands come out. It does no I/O and is told the time.
class LiveScheduler {
 public:
  using MakeCoordinator = std::function<std::unique_ptr<Coordinator>(LiveParts)>;

  /// Unschedulable pods are tried every `flush_interval` whatever happens, in case a change that could help went
  /// unnoticed.
  LiveScheduler(const Configuration& configuration, std::uint64_t seed, std::chrono::milliseconds flush_interval,
                const MakeCoordinator& make_coordinator);

  /// Has the phases of each attempt timed by this clock, which the times that it is told must be from.
  void time_phases(Instant (*clock)());
  /// Measurements age by this clock, where all else goes by the steady one.
  void set_time_of_day(api::Time now);

  void take(StoredObject stored, Instant now);
  void take(const event::ExtendersAnswered& answer, Instant now);
  /// How a write has ended.
  void take(const auto& outcome, Instant now) {
    set_time(now);
    binding_.take(outcome);
  }

  /// Moves on the pods whose wait is over. Call after each batch of events.
  void advance(Instant now);
  /// When advance() next has something to do.
  [[nodiscard]] Instant next_deadline() const;

  /// Whether schedule_next() has a pod to decide.
  [[nodiscard]] bool has_next() const {
    return queue().active() > 0 || (queue().woken() > 0 && now_ >= binding_.hurries_from());
  }
  /// Nothing if there is no pod, or it has been set aside for its extenders or peers.
  std::optional<Metrics::Decided> schedule_next(Instant now);
  /// Has the plugins write the statuses that have changed.
  void write_statuses();
  /// The commands that the decisions so far call for.
  std::vector<Command> take_commands() { return binding_.take_commands(); }
  std::vector<PodStart> take_starts() { return handlers_.take_starts(); }

  [[nodiscard]] std::size_t open_bindings() const { return binding_.open_bindings(); }
  [[nodiscard]] Coordinator& coordinator() const { return *coordinator_; }
  [[nodiscard]] const SchedulingLoop& loop() const { return loop_; }
  [[nodiscard]] const SchedulingQueue& queue() const { return loop_.queue(); }
  [[nodiscard]] const ClusterState& cluster() const { return cluster_; }
  /// Those that the profiles' plugins bring. One may be there twice.
  [[nodiscard]] std::vector<const api::Kind*> plugin_kinds() const;

 private:
  [[nodiscard]] LiveParts parts();
  void set_time(Instant now);
  const QueuedPodInfo& note_attempt(PodId id);

  Instant now_;
  ClusterState cluster_;
  Scheduler scheduler_;
  SchedulingLoop loop_;
  LivePods pods_;
  BindingCycle binding_;
  std::unique_ptr<Coordinator> coordinator_;
  EventHandlers handlers_;

  std::chrono::milliseconds flush_interval_;
  Instant next_flush_;
  api::Time next_staleness_check_ = 0;
  Instant phase_began_;
  PhaseTimes phases_{};
};

}  // namespace berth
