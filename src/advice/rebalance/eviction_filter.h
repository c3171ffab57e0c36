#pragma once

#include "advice/rebalance/descheduler_policy.h"
#include "scheduler/scheduler.h"
#include "sim/simulated_cluster.h"

namespace berth::rebalance {

/// Which placed pods are not to be evicted.
class EvictionFilter {
 public:
  EvictionFilter(const SimulatedCluster& simulated, const Scheduler& scheduler, const DeschedulerPolicy& wishes);

  /// Why, as a clause that begins with "it" or "its". Nothing for a pod that may go.
  /// In a surge, the pod's budget also has the replacement to count on.
  [[nodiscard]] std::optional<std::string> reason(PodId id, const PodFilter& filter, bool is_surge = false) const;

 private:
  [[nodiscard]] std::optional<std::string> by_nature(const PodRecord& pod) const;
  [[nodiscard]] std::optional<std::string> by_reach(const api::Pod& pod, const PodFilter& filter) const;
  [[nodiscard]] std::optional<std::string> by_budget(const api::Meta& pod, const PodFilter& filter,
                                                     bool is_surge) const;

  const SimulatedCluster& simulated_;
  const Scheduler& scheduler_;
  const DeschedulerPolicy& wishes_;
  std::set<PodId> unbound_;
  std::map<WorkloadName, std::int64_t> replicas_;
};

}  // namespace berth::rebalance
