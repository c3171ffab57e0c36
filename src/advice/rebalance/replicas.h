#pragma once

#include <map>

#include "sim/simulated_cluster.h"

namespace berth::rebalance {

/// What an eviction would do to the pod's workload. It goes by the cluster as it is before any move: moves are made
/// one at a time, each once the last replacement is Ready, so none of them changes the answer.
class Replicas {
 public:
  explicit Replicas(const SimulatedCluster& simulated);

  /// As a clause that begins with "it". Nothing if the workload stays available, and gets the same pod back.
  [[nodiscard]] std::optional<std::string> risk_of_evicting(PodId id) const;

 private:
  const SimulatedCluster& simulated_;
  std::map<WorkloadName, std::size_t> ready_;
  mutable std::map<std::uint64_t, bool> has_drifted_;  ///< By shape.
};

}  // namespace berth::rebalance
