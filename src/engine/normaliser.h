#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/kernels.h"
#include "engine/plugin.h"

namespace berth {

inline constexpr std::uint8_t top_score = 100;

/// A scorer's scratch space: a column of raw scores, and the same from 0 to 100.
class Normaliser {
 public:
  /// A column of zeros to add raw scores to.
  std::span<double> start(std::size_t capacity) {
    raw_.resize(capacity);
    std::ranges::fill(raw_, 0.0);
    scores_.resize(capacity);
    return raw_;
  }

  [[nodiscard]] kernels::Range range(const NodeSet& feasible) const { return kernels::range_of(raw_, feasible); }

  std::span<std::uint8_t> rescale(const kernels::Scale& scale) {
    kernels::rescale(raw_, scale, scores_);
    return scores_;
  }

  /// Each raw score as a share of the highest, which is what most plugins use. With `reversed`, less is better.
  Scores share_of_highest(const NodeSet& feasible, bool reversed) {
    const double highest = range(feasible).max;
    if (highest == 0) {
      return {.uniform = reversed ? top_score : 0};
    }
    return {.by_node = rescale({.slope = top_score, .divisor = highest, .reversed = reversed})};
  }

 private:
  std::vector<double> raw_;
  std::vector<std::uint8_t> scores_;
};

}  // namespace berth
