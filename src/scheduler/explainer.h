#pragma once

#include "scheduler/explanation.h"
#include "scheduler/scheduler.h"

namespace berth {

/// Says why: what refuses a pod on each node, and how the other nodes score. It changes nothing.
class Explainer {
 public:
  explicit Explainer(Scheduler& scheduler) : steps_(scheduler.cycle()), results_(steps_.results()) {}

  /// Scheduler::decide(), with every node's verdict.
  Explanation explain(PodId id);

  // Parts of explain(), for a caller that asks many times. They judge the pod apart from any gang.
  // A pod that is held meets no refusal.
  std::vector<Refusal> refusals(PodId id, NodeId node);
  /// On the nodes that pre-filters leave in.
  std::vector<RefusedNodes> obstacles(PodId id);
  /// The nodes that only spread, affinity to other pods and their anti-affinity refuse, if anything does. Nothing for
  /// a pod that no node could take, as when its claim is missing.
  std::optional<NodeSet> suitable(PodId id);

 private:
  Explanation explain_alone(PodId id);
  [[nodiscard]] std::vector<Refusal> refusals(const CycleState& cycle, NodeId node, bool with_wanted) const;

  SchedulingCycle& steps_;
  FilterResults& results_;
};

}  // namespace berth
