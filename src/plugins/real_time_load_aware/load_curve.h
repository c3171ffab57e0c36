#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "plugins/load/forecast.h"

namespace berth::kernels {

/// What the load score needs of each node. The pairs are indexed as a Use is.
struct LoadColumns {
  std::array<std::vector<float>, 2> room;      ///< The amount that is left under the target; negative past it.
  std::array<std::vector<float>, 2> per_unit;  ///< The share of the node that one unit is.
  std::vector<float> calm;                     ///< From 0 to 1.
};

/// Sets the scores of the nodes in `blocks`, with `added` on each. `targets` are shares above 0 and up to 1.
///
/// Within both targets a score falls from 100 to 70 as the node fills. Past either it drops to 30, and falls to 0 for a
/// full node. At a weight of 80, that drop outweighs all that the default scorers and NodeResourcesFit at 20 can give.
/// The result is multiplied by the node's calm.
void score_load(const LoadColumns& columns, const Use& added, const Use& targets, Blocks blocks,
                std::span<std::uint8_t> scores);

}  // namespace berth::kernels
