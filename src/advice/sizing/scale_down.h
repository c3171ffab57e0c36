#pragma once

#include <expected>

#include "advice/rebalance/eviction_filter.h"

namespace berth::sizing {

/// The largest share that is requested of the node's CPU, its memory and each of its devices.
double fullness_of(const ClusterState& cluster, NodeId node);

/// Takes nodes out of the cluster where the scheduler finds all their pods another. A Transaction can undo it.
class Drainer {
 public:
  Drainer(SimulatedCluster& simulated, Scheduler& scheduler)
      : cluster_(simulated.state()), scheduler_(scheduler), eviction_filter_(simulated, scheduler, wishes_) {}

  /// The pods that were moved or, with nothing changed, why the node must stay.
  std::expected<std::vector<PodId>, std::string> remove(NodeId node);
  /// The nodes with the least requested come first.
  [[nodiscard]] std::vector<NodeId> emptiest_first() const;

 private:
  ClusterState& cluster_;
  Scheduler& scheduler_;
  rebalance::DeschedulerPolicy wishes_{.spares_unbound = false};
  rebalance::EvictionFilter eviction_filter_;
};

}  // namespace berth::sizing
