#pragma once

#include "advice/rebalance/mover.h"

namespace berth::rebalance {

/// Moves as few pods as it can find off one node, so that a Pending pod is placed when the queue is next played.
/// For a pod of a gang it does so for each member that lacks room. It moves none unless that works.
Mover::Outcome make_room(Mover& mover, PodId pending, const Strategy& strategy);

}  // namespace berth::rebalance
