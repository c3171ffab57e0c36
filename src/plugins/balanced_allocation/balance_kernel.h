#pragma once

#include "framework/allocation_scorer.h"

namespace berth::kernels {

/// A hundred times one minus the standard deviation of the used shares, among the resources that a node has.
void score_balance(std::span<const Allocation> allocations, Blocks blocks, std::span<std::uint8_t> scores);

}  // namespace berth::kernels
