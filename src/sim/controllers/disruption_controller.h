#pragma once

#include <map>
#include <string>
#include <vector>

#include "state/cluster_state.h"

namespace berth {

class SimulatedCluster;

/// Keeps up the status of each budget that loses a pod. Like the real one, it lags behind a burst of evictions.
class DisruptionController {
 public:
  explicit DisruptionController(SimulatedCluster& cluster) : cluster_(cluster) {}

  /// The budgets that would not allow this pod to go now, as "namespace/name".
  [[nodiscard]] std::vector<std::string> broken_by(PodId pod) const;
  /// From now on keeps up the status of every budget, whether or not it loses a pod.
  void follow_all();
  /// Call before a pod goes.
  void charge(PodId pod);
  void update_statuses();
  /// Stops following the budgets that have all their pods again, so that a long run costs no more as it goes on.
  void close_recovered();

 private:
  struct Account {
    std::int64_t offset;       ///< What the input's status allowed beyond the pods that the input has.
    std::int64_t charged = 0;  ///< Since its status was last updated.
  };

  Account& account_of(const api::DisruptionBudget& budget);

  SimulatedCluster& cluster_;
  std::map<std::pair<std::string, std::string>, Account> accounts_;  ///< By namespace and name.
};

}  // namespace berth
