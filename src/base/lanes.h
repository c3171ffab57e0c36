// Helpers for kernels. Highway includes this once for each instruction set, so the guard toggles with the target.
#if defined(BERTH_BASE_LANES_H) == defined(HWY_TARGET_TOGGLE)
#ifdef BERTH_BASE_LANES_H
#undef BERTH_BASE_LANES_H
#else
#define BERTH_BASE_LANES_H
#endif

#include <hwy/highway.h>

#include <array>
#include <cstdint>

#include "base/kernels.h"

HWY_BEFORE_NAMESPACE();
namespace berth::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Vectors no wider than a block, so that a mask is at most one byte.
template <typename T>
using Tag = hn::CappedTag<T, block_size>;

template <typename D>
HWY_INLINE auto mask_of(D d, std::uint64_t bits) {
  const std::array<std::uint8_t, 8> bytes{static_cast<std::uint8_t>(bits)};
  return hn::LoadMaskBits(d, bytes.data());
}

template <typename D>
HWY_INLINE std::uint64_t bits_of(D d, hn::Mask<D> mask) {
  std::array<std::uint8_t, 8> bytes{};
  hn::StoreMaskBits(d, mask, bytes.data());
  return bytes[0];
}

/// Truncates to bytes. What lies outside 0 to 255 saturates; only nodes that were refused have such scores.
template <typename D>
HWY_INLINE void store_scores(D /*d*/, hn::Vec<D> scores, std::uint8_t* out) {
  const hn::Rebind<std::uint8_t, D> bytes;
  hn::StoreU(hn::DemoteTo(bytes, hn::DemoteTo(hn::Rebind<std::int32_t, D>(), scores)), bytes, out);
}

}  // namespace berth::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
