// Helpers for kernels. Highway includes this once for each instruction set, so the guard toggles with the target.
#if defined(BERTH_BASE_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BERTH_BASE_LANES_H
#undef BERTH_BASE_LANES_H
#else
#define BERTH_BASE_LANES_H
#endif

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cstdint>
#include <type_traits>

#include "base/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace berth::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Vectors no wider than a block.
template <typename T>
using Tag = hn::CappedTag<T, block_size>;

/// For up to sixteen lanes.
template <typename D>
HWY_INLINE auto mask_of(D d, std::uint64_t bits) {
  const std::array<std::uint8_t, 8> bytes{static_cast<std::uint8_t>(bits), static_cast<std::uint8_t>(bits >> 8U)};
  return hn::LoadMaskBits(d, bytes.data());
}

template <typename D>
HWY_INLINE std::uint64_t bits_of(D d, hn::Mask<D> mask) {
  std::array<std::uint8_t, 8> bytes{};
  hn::StoreMaskBits(d, mask, bytes.data());
  return std::bit_cast<std::uint64_t>(bytes);
}

/// Scores are first estimated in floats, twice as many at a time and without dividing. For percentages up to a
/// little over 100 such an estimate is off by less than 3e-5, so it truncates to the right score unless it lies
/// this close to a whole number. A block with such a node is worked out again exactly.
template <typename D>
HWY_INLINE hn::Mask<D> is_near_whole(D d, hn::Vec<D> estimate) {
  return hn::Lt(hn::Abs(hn::Sub(estimate, hn::Round(estimate))), hn::Set(d, 1e-4F));
}

/// Scores `blocks`, of a column of `size` nodes. `estimate` takes a tag and a node, stores the scores from there on,
/// and gives the lanes of which it is unsure. `exactly` takes a block.
template <typename Estimator, typename Exactly>
HWY_INLINE void estimate_or_work_out(Blocks blocks, std::size_t size, const Estimator& estimate,
                                     const Exactly& exactly) {
  const auto unsure_among = [&](auto d, std::size_t first, std::size_t count) HWY_ATTR {
    std::uint64_t unsure = 0;
    HWY_UNROLL(4)
    for (std::size_t lane = 0; lane < count; lane += hn::Lanes(d)) {
      unsure |= bits_of(d, estimate(d, first + lane)) << lane;
    }
    return unsure;
  };
  if (blocks.size() * block_size < size) {
    for (const std::size_t block : blocks) {
      if (unsure_among(Tag<float>(), block * block_size, block_size) != 0) {
        exactly(block);
      }
    }
    return;
  }
  for (std::size_t first = 0; first < size; first += NodeSet::word_size) {
    std::uint64_t unsure = unsure_among(hn::CappedTag<float, 16>(), first, NodeSet::word_size);
    while (unsure != 0) {
      const std::size_t block = hwy::Num0BitsBelowLS1Bit_Nonzero64(unsure) / block_size;
      exactly((first / block_size) + block);
      unsure &= ~(std::uint64_t{0xff} << (block * block_size));
    }
  }
}

/// Truncates to bytes. What lies outside 0 to 255 saturates; only nodes that were refused have such scores.
template <typename D>
HWY_INLINE void store_scores(D /*d*/, hn::Vec<D> scores, std::uint8_t* out) {
  const hn::Rebind<std::uint8_t, D> bytes;
  const hn::Rebind<std::int32_t, D> whole;
  if constexpr (std::is_same_v<hn::TFromD<D>, float>) {
    hn::StoreU(hn::DemoteTo(bytes, hn::ConvertTo(whole, scores)), bytes, out);
  } else {
    hn::StoreU(hn::DemoteTo(bytes, hn::DemoteTo(whole, scores)), bytes, out);
  }
}

}  // namespace berth::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
