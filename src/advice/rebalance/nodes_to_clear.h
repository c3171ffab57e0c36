#pragma once

#include "advice/rebalance/mover.h"

/// Which pods are in the way of a Pending one.
namespace berth::rebalance {

struct NodeToClear {
  NodeId node;
  std::vector<PodId> pods;
};

/// Those of `pods` that must go for the Pending pod to fit. They come with the most important first, and each stays
/// if it can. Nothing if not even all of them are enough.
std::optional<std::vector<PodId>> needed_of(const Mover& mover, PodId pending, const NodeToClear& all);

/// The nodes that could be cleared, each with all its movable pods. Those that need the fewest moved come first.
std::vector<NodeToClear> nodes_to_clear(const Mover& mover, PodId pending, const Strategy& strategy);

/// For a pod that has no such node.
std::string why_unresolvable(const Mover& mover, PodId pending, const Strategy& strategy);

}  // namespace berth::rebalance
