#pragma once

#include "advice/simulation/timed_simulation.h"
#include "sim/autoscalers/node_autoscaling.h"

namespace berth::simulation {

/// The autoscalers over time: nodes are ordered for what is Pending, come after their delay, and go after a cool-down.
class NodeScaler {
 public:
  explicit NodeScaler(TimedSimulation& stage)
      : stage_(stage), autoscaling_(stage.cluster().autoscaling()), fleet_(autoscaling_.fleet()) {}

  void deliver();
  void order();
  void shrink();

  [[nodiscard]] std::size_t added() const { return added_; }
  [[nodiscard]] std::size_t removed() const { return removed_; }
  /// A node costs from the time that it is ordered.
  [[nodiscard]] double price_per_hour() const;

 private:
  /// Those that have been candidates for their pool's cool-down.
  std::vector<NodeId> due_nodes(scaling::NodeAutoscaler& autoscaler);
  void shrink(scaling::NodeAutoscaler& autoscaler);
  void note(const scaling::Removal& removal);

  TimedSimulation& stage_;
  scaling::NodeAutoscaling& autoscaling_;
  scaling::Fleet& fleet_;
  std::multimap<Second, scaling::Launch> on_order_;  ///< By when they come.
  std::optional<std::uint64_t> estimated_at_;        ///< The stage's version.
  Second calm_from_ = 0;                             ///< The end of the cool-down after the last order.
  /// For each autoscaler's candidates, when each is next looked at.
  std::map<const scaling::NodeAutoscaler*, std::map<NodeId, Second>> due_;
  std::size_t added_ = 0;
  std::size_t removed_ = 0;
};

}  // namespace berth::simulation
