#pragma once

#include <map>

#include "sim/simulated_cluster.h"

namespace berth::rebalance {

/// The pod as it is once its ReplicaSet has released it: with no controller, and no pod-template-hash.
api::Pod as_released(api::Pod pod);

/// Which pods cannot run beside their replacements, wherever those would land. Like Replicas, it goes by the cluster
/// as it is before any move.
class SurgeFilter {
 public:
  explicit SurgeFilter(const SimulatedCluster& simulated) : simulated_(simulated) {}

  /// Why, as a clause. Nothing if the replacement can start first. `ready` and `pods` count those of its workload.
  [[nodiscard]] std::optional<std::string> reason(PodId id, std::size_t ready, std::size_t pods) const;

 private:
  [[nodiscard]] std::optional<std::string> by_labels(const api::Pod& pod, const api::Workload& deployment) const;
  [[nodiscard]] std::optional<std::string> by_volumes(const api::Pod& pod) const;
  [[nodiscard]] std::optional<std::string> by_quota(PodId id) const;

  const SimulatedCluster& simulated_;
  mutable std::map<std::uint64_t, std::optional<std::string>> by_shape_;
};

}  // namespace berth::rebalance
