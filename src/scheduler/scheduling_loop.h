#pragma once

#include <functional>
#include <map>

#include "scheduler/cluster_writer.h"
#include "scheduler/scheduler.h"
#include "scheduler/scheduling_queue.h"

namespace berth {

/// Pops a pod, has it decided with its gang if it has one, carries out the writes, and requeues what is left without a
/// node. `serve` and the simulated cluster differ only in their ClusterWriter, and in the events that they report.
class SchedulingLoop {
 public:
  /// Ends in Scheduler::schedule(), or sets the pod aside and returns nothing.
  using Decide = std::function<std::optional<Decisions>(PodId)>;
  using Refusals = std::map<PodId, std::vector<std::string_view>>;

  SchedulingLoop(Scheduler& scheduler, Backoff backoff)
      : scheduler_(scheduler), queue_(backoff, scheduler.fair_share_policy()) {}

  [[nodiscard]] SchedulingQueue& queue() { return queue_; }
  [[nodiscard]] const SchedulingQueue& queue() const { return queue_; }
  /// The pods whose last attempt was refused, each with its Decision::refused_by.
  [[nodiscard]] const Refusals& refusals() const { return refusals_; }

  void enqueue(PodId pod) { queue_.push(pod, scheduler_.rank(pod)); }
  /// For a pod that no longer waits, or is about to leave the state.
  void forget(PodId pod);
  void forget_refusal(PodId pod) { refusals_.erase(pod); }
  /// Wakes the pods that the event may help.
  void notify(const ClusterEvent& event) { queue_.notify(event); }
  /// The same, as far as the plugins' queueing hints agree.
  void notify(const NodeChange& change);

  /// Takes the first active pod or, as kube-scheduler does when it would be idle, the first that an event has woken.
  /// Requires that there is one.
  void schedule_next(const Decide& decide, ClusterWriter& writer, Instant now);

 private:
  /// Returns whether room has been made at once.
  bool carry_out(const Decisions& decisions, ClusterWriter& writer);
  void requeue(const Decision& decision, Instant now);

  Scheduler& scheduler_;
  SchedulingQueue queue_;
  Refusals refusals_;
};

}  // namespace berth
