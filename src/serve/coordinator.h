#pragma once

#include "base/interface.h"
#include "serve/live_pods.h"

namespace berth {

class BindingCycle;

/// The parts of a LiveScheduler that its Coordinator works with.
struct LiveParts {
  ClusterState& cluster;
  Scheduler& scheduler;
  SchedulingLoop& loop;
  LivePods& pods;
  BindingCycle& binding;
  const Instant& now;
};

/// Settles which replica decides and binds which pod. Every decision is still the Scheduler's, and it does no I/O.
class Coordinator : public Interface {
 public:
  /// Whether the pod is this replica's to decide.
  [[nodiscard]] virtual bool owns(PodId pod) const = 0;
  /// See SchedulingLoop::Decide.
  virtual std::optional<Decisions> decide(PodId pod) = 0;
  /// For a pod that is ready to be bound. True if that is left to another replica.
  virtual bool hands_over(PodId /*pod*/) { return false; }

  // What the watches and the writers report.
  /// A pod that had no node here is about to be stored with this one.
  virtual void pod_bound(PodId /*pod*/, const std::string& /*node*/) {}
  /// `proposal` is its annotation of that name.
  virtual void pod_stored(PodId /*pod*/, std::string_view /*proposal*/) {}
  virtual void pod_removed(PodId /*pod*/) {}
  /// It is no longer assumed.
  virtual void pod_withdrawn(PodId /*pod*/) {}
  virtual void node_stored(const api::Node& /*node*/, bool /*exists*/) {}
  virtual void binding_ended(const event::BindEnded& /*ended*/) {}
  virtual void extenders_answered(const event::ExtendersAnswered& /*answer*/) {}

  /// Called after each batch of those.
  virtual void advance() = 0;
  /// When advance() next has something to do.
  [[nodiscard]] virtual Instant next_deadline() const { return Instant::max(); }
};

}  // namespace berth
