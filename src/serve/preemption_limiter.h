#pragma once

#include <chrono>
#include <map>
#include <string>
#include <utility>

#include "scheduler/scheduling_queue.h"
#include "state/pod_shape.h"

namespace berth {

/// The bound behind the quotas' own rules, which are meant to come to rest without it. Every circle of evictions has
/// an owner whose pods are preempted, and evict pods that are no less important, by turns, so such an owner is stopped
/// from preempting for a while. Its pods still take free room, and can still be preempted. A namespace's pods that have
/// no owner count as one.
class PreemptionLimiter {
 public:
  static constexpr int most_rounds = 5;
  /// An owner's rounds are forgotten once it has had none for this long.
  static constexpr std::chrono::minutes memory{10};

  /// True if this eviction has brought the preemptor's owner to the limit.
  bool record(const PodShape& preemptor, const PodShape& victim, Instant now);
  /// Empty if the pod may preempt.
  [[nodiscard]] std::string why_not(const PodShape& pod, Instant now) const;
  void forget_old(Instant now);

 private:
  using OwnerKey = std::pair<std::string, api::Owner>;

  struct History {
    Instant preempted;  ///< When it last lost a pod, unless it has had a round since.
    Instant last_round;
    int rounds = 0;
  };

  static OwnerKey key_of(const PodShape& pod) { return {pod.namespace_name, *pod.owner}; }

  std::map<OwnerKey, History> owners_;
};

}  // namespace berth
