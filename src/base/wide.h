#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

namespace berth {

/// Holds any sum of 64-bit amounts that a cluster can produce, so that sums need no overflow checks of their own.
__extension__ using Wide = __int128;

constexpr std::int64_t saturate(Wide value) {
  using Limits = std::numeric_limits<std::int64_t>;
  return static_cast<std::int64_t>(std::clamp<Wide>(value, Limits::min(), Limits::max()));
}

}  // namespace berth
