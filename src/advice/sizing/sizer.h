#pragma once

#include "sim/autoscalers/node_autoscaling.h"

namespace berth::sizing {

/// What a plan does to the nodes and to the bill.
struct Sizing {
  struct Kept {
    scaling::NodeSummary node;
    std::string obstacle;
  };

  bool has_pools = false;     ///< Some autoscaler adds nodes. Otherwise only the prices mean anything.
  bool is_asked_for = false;  ///< The pools are from a NodePools file.
  std::vector<scaling::NewNode> added;
  std::vector<scaling::NodeSummary> removable;  ///< All at once, in this order.
  std::vector<Kept> kept;                       ///< Those that are little used.
  std::vector<scaling::NoScaleUp> unprovided;
  std::size_t unpooled = 0;  ///< Nodes that are in no pool.

  bool has_prices = false;
  double price_before = 0;  ///< For an hour, of the input's nodes.
  double price_after = 0;   ///< Of those that the plan ends with.
  double price_added = 0;
  double price_removable = 0;
  std::vector<std::string> unpriced;  ///< The nodes that those leave out.
};

/// Call after a plan. The nodes that could go stay in the cluster. Unless `is_asked_for`, only the first few are tried.
Sizing size_fleet(SimulatedCluster& cluster, bool is_asked_for);

}  // namespace berth::sizing
