#pragma once

#include <map>
#include <set>

#include "serve/coordinator.h"
#include "serve/preemption_limiter.h"

namespace berth {

/// The ClusterWriter of `serve`: it turns decisions into commands, and sees each binding through.
///
/// A pod is assumed on its node from the moment of the decision. It stays so until the watch shows it bound, or word
/// comes that it certainly is not.
class BindingCycle final : public ClusterWriter, public BindingHandle {
 public:
  /// `coordinator` is filled in before any other call.
  BindingCycle(Scheduler& scheduler, SchedulingLoop& loop, LivePods& pods,
               const std::unique_ptr<Coordinator>& coordinator, const Instant& now);

  void bind(const Decision& decision) override;
  void nominate(PodId pod, std::optional<NodeId> node) override;
  Effect evict(PodId victim, PodId preemptor) override;
  Effect release(const ClaimRelease& claim) override;
  void defer(PodId pod) override { pods_.enqueue(pod); }
  void report_failure(const Decision& decision, bool had_the_turn) override;

  void call(std::shared_ptr<ApiCall> call, Ended ended) override;
  void patch_status(const ObjectReference& pod, std::string status, Ended ended) override;
  /// Wakes the pods that the event may help, and has the pre-bind work look again.
  void notify(const ClusterEvent& event) override;
  [[nodiscard]] Instant now() const override { return now_; }

  void take(const event::BindEnded& ended);
  void take(const event::EvictionFailed& failed);
  void take(const event::StatusFailed& failed);
  void take(const event::CallEnded& ended);
  /// Has the pre-bind work look again.
  void poll_soon() { next_poll_ = Instant(); }
  /// Binds or withdraws the pods whose pre-bind work has ended.
  void advance();
  [[nodiscard]] Instant next_deadline() const { return next_poll_; }

  /// For a pod that is assumed.
  [[nodiscard]] command::Bind binding_of(PodId id);
  /// Returns its ticket.
  std::uint64_t send(command::Bind bind);
  void submit(Command command) { commands_.push_back(std::move(command)); }
  /// For a pod that is now another replica's.
  void drop_status(PodId id);
  void report_error(PodId id, std::string message) { set_condition(id, "SchedulerError", std::move(message)); }
  /// Stops the pre-bind work of a pod that has been bound or deleted.
  void stop_waiting(PodId id);
  /// Takes back a pod's assumption.
  void unassume(PodId id);
  /// The same, and releases what was reserved for it, and has it tried again after its back-off.
  void withdraw(PodId id, std::string failure);

  std::vector<Command> take_commands() { return std::exchange(commands_, {}); }
  /// With the plugins' calls that bindings wait for.
  [[nodiscard]] std::size_t open_bindings() const { return open_tickets_.size() + awaited_calls_; }
  /// Of the bindings that have not ended.
  [[nodiscard]] const std::set<std::uint64_t>& open_tickets() const { return open_tickets_; }
  [[nodiscard]] std::uint64_t last_ticket() const { return tickets_; }
  /// Until then, every pod sits out its back-off.
  [[nodiscard]] Instant hurries_from() const { return hurries_from_; }
  void forget_old_preemptions() { limiter_.forget_old(now_); }

 private:
  void bind_now(PodId id);
  void poll(PodId id);
  void doubt_verdict(PodId id);
  void set_condition(PodId id, std::string_view reason, std::string message);

  ClusterState& cluster_;
  Scheduler& scheduler_;
  SchedulingLoop& loop_;
  LivePods& pods_;
  const std::unique_ptr<Coordinator>& coordinator_;
  const Instant& now_;
  std::vector<Command> commands_;
  std::uint64_t tickets_ = 0;
  std::set<std::uint64_t> open_tickets_;
  std::map<std::uint64_t, Ended> calls_;  ///< By ticket.
  std::size_t awaited_calls_ = 0;
  std::set<PodId> waiting_;  ///< For their pre-bind work.
  Instant next_poll_ = Instant::max();
  Instant hurries_from_;
  PreemptionLimiter limiter_;
};

}  // namespace berth
