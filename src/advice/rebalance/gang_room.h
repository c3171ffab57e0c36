#pragma once

#include "advice/rebalance/mover.h"

namespace berth::rebalance {

/// Moves pods off as many nodes as a waiting gang needs. It moves none unless the gang then starts. Where that takes
/// cordons, the error names the nodes to empty.
Mover::Outcome make_room_for_gang(Mover& mover, const Gang& gang, const Strategy& strategy);

}  // namespace berth::rebalance
