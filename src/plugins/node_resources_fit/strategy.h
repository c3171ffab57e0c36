#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "framework/allocation_scorer.h"

namespace berth::plugins {

/// How the use of each resource becomes a score. A node's score is the weighted mean over the resources that it has.
struct Strategy {
  enum class Type : std::uint8_t { least_allocated, most_allocated, requested_to_capacity_ratio };

  Type type = Type::least_allocated;
  UtilizationCurve curve{};  ///< For the last type.

  /// In integers, one node at a time. The kernel agrees with this on every node that is not oversized.
  [[nodiscard]] std::uint8_t score(std::span<const Allocation> allocations, NodeId node) const;
};

}  // namespace berth::plugins

namespace berth::kernels {

void score_allocations(const plugins::Strategy& strategy, std::span<const Allocation> allocations, Blocks blocks,
                       std::span<std::uint8_t> scores);

}  // namespace berth::kernels
