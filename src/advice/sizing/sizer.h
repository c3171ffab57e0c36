#pragma once

#include "advice/plan/plan.h"
#include "sim/autoscalers/scale_up.h"

namespace berth::sizing {

struct Sizing {
  struct Node {
    std::string name;
    std::string pool;
    std::string zone;
    std::size_t pods = 0;  ///< Not counting those of DaemonSets.
    std::string obstacle;  ///< For one that is little used, and must stay.
  };

  std::vector<Node> added;
  std::vector<Node> removable;  ///< All at once, in this order.
  std::vector<Node> kept;
  std::vector<NoScaleUp> unprovided;
  std::size_t unpooled = 0;  ///< Nodes that are in no pool.
  bool has_prices = false;
  double price_before = 0;  ///< For an hour.
  double price_added = 0;
  double price_removable = 0;
};

/// Gives a plan the nodes that it needs from the pools, and then finds those that it does not.
class Sizer {
 public:
  /// Brings the pools up to their minNodes.
  Sizer(SimulatedCluster& simulated, Scheduler& scheduler, const NodePools& pools);

  /// A Provisioner for make_plan().
  bool provide(const std::vector<PodId>& pending);
  /// Call after that plan. The nodes that could go stay in the cluster.
  Sizing finish();

 private:
  [[nodiscard]] Sizing::Node describe(NodeId node) const;

  SimulatedCluster& simulated_;
  Scheduler& scheduler_;
  Fleet fleet_;
  double price_before_;
  std::vector<NodeId> added_;
  std::vector<PodId> last_pending_;
};

}  // namespace berth::sizing
