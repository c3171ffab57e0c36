#pragma once

#include "base/interface.h"
#include "framework/decision.h"

namespace berth {

/// Where the SchedulingLoop's decisions go: to the API server, or to a simulated cluster.
class ClusterWriter : public Interface {
 public:
  /// When the state shows what a write has done.
  enum class Effect : std::uint8_t { at_once, later };

  /// For a pod that the state has assumed on its node. Its pre-bind work comes first.
  virtual void bind(const Decision& decision) = 0;
  /// The state has the nomination already.
  virtual void nominate(PodId pod, std::optional<NodeId> node) = 0;
  virtual Effect evict(PodId victim, PodId preemptor) = 0;
  virtual Effect release(const ClaimRelease& claim) = 0;
  /// The pod's gang has started without it, and it is to be queued again by itself.
  virtual void defer(PodId pod) = 0;
  /// `had_the_turn` is false for the other pods of a gang.
  virtual void report_failure(const Decision& decision, bool had_the_turn) = 0;
};

}  // namespace berth
