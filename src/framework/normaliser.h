#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/kernels.h"
#include "framework/plugin.h"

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

 private:
  std::vector<double> raw_;
  std::vector<std::uint8_t> scores_;
};

}  // namespace berth
