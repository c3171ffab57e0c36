#pragma once

#include "advice/simulation/timed_simulation.h"
#include "advice/sizing/scale_down.h"
#include "sim/autoscalers/fleet.h"

namespace berth::simulation {

/// The node pools over time: nodes are ordered for what is Pending, come after their delay, and go after a cool-down.
class NodeScaler {
 public:
  NodeScaler(SimulatedCluster& simulated, Scheduler& scheduler, TimedSimulation& stage, sizing::Fleet& fleet)
      : cluster_(simulated.state()),
        scheduler_(scheduler),
        stage_(stage),
        fleet_(fleet),
        drainer_(simulated, scheduler) {}

  void deliver();
  void order();
  void shrink();

  [[nodiscard]] std::size_t added() const { return added_; }
  [[nodiscard]] std::size_t removed() const { return removed_; }
  /// A node costs from the time that it is ordered.
  [[nodiscard]] double price_per_hour() const;

 private:
  ClusterState& cluster_;
  Scheduler& scheduler_;
  TimedSimulation& stage_;
  sizing::Fleet& fleet_;
  sizing::Drainer drainer_;
  std::multimap<Second, sizing::Offer> on_order_;  ///< By when they come.
  std::optional<std::uint64_t> estimated_at_;      ///< The stage's version.
  Second calm_from_ = 0;                           ///< The end of the cool-down after the last order.
  std::vector<std::optional<Second>> due_;         ///< By node: when one that is little used is next looked at.
  std::size_t added_ = 0;
  std::size_t removed_ = 0;
};

}  // namespace berth::simulation
