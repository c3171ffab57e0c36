#pragma once

#include <map>

#include "advice/rebalance/descheduler_policy.h"
#include "advice/rebalance/surge_filter.h"

namespace berth::rebalance {

/// What an eviction would do to the pod's workload. It goes by the cluster as it is before any move: moves are made
/// one at a time, each once the last replacement is Ready, so none of them changes the answer.
class Replicas {
 public:
  Replicas(const SimulatedCluster& simulated, Surge surge);

  /// Whether the pod may move only with its replacement started first.
  [[nodiscard]] bool needs_surge(PodId id) const;
  /// As a clause that begins with "it". Nothing if the workload stays available, and gets the same pod back.
  [[nodiscard]] std::optional<std::string> risk_of_evicting(PodId id) const;

 private:
  struct Counts {
    std::size_t ready = 0;
    std::size_t pods = 0;  ///< That are not terminating.
  };

  [[nodiscard]] Counts counts_of(PodId id) const;

  const SimulatedCluster& simulated_;
  Surge surge_;
  SurgeFilter surge_filter_;
  std::map<WorkloadName, Counts> counts_;
  mutable std::map<std::uint64_t, bool> has_drifted_;  ///< By shape.
};

}  // namespace berth::rebalance
