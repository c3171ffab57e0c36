#pragma once

#include "advice/rebalance/wishes.h"
#include "engine/scheduler.h"
#include "workloads/offline_cluster.h"

namespace berth::rebalance {

/// Which placed pods are not to be evicted.
class Sparing {
 public:
  Sparing(const OfflineCluster& offline, const Scheduler& scheduler, const Wishes& wishes);

  /// Why, as a clause that begins with "it" or "its". Nothing for a pod that may go.
  [[nodiscard]] std::optional<std::string> reason(PodId id, const Reach& reach) const;

 private:
  [[nodiscard]] std::optional<std::string> by_nature(const PodRecord& pod) const;
  [[nodiscard]] std::optional<std::string> by_reach(const api::Pod& pod, const Reach& reach) const;
  [[nodiscard]] std::optional<std::string> by_budget(const api::Meta& pod, const Reach& reach) const;

  const OfflineCluster& offline_;
  const Scheduler& scheduler_;
  const Wishes& wishes_;
  std::set<PodId> unbound_;
  std::map<WorkloadName, std::int64_t> replicas_;
};

}  // namespace berth::rebalance
