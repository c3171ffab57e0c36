#include "plugins/balanced_allocation/balance_kernel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/balanced_allocation/balance_kernel.cc"
#include <hwy/foreach_target.h>

#include "base/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace berth::kernels::HWY_NAMESPACE {

using Real = Tag<double>;

struct Share {
  hn::Mask<Real> offered;
  hn::Vec<Real> used;  ///< Zero where the resource is not offered.
};

HWY_INLINE Share share_of(const double* allocatable, const double* requested, hn::Vec<Real> added) {
  const Real d;
  const auto capacity = hn::LoadU(d, allocatable);
  const auto offered = hn::Gt(capacity, hn::Zero(d));
  const auto used = hn::Div(hn::Add(hn::LoadU(d, requested), added), capacity);
  return {.offered = offered, .used = hn::IfThenElseZero(offered, hn::Min(used, hn::Set(d, 1)))};
}

HWY_INLINE Share share_of(const Allocation& allocation, std::size_t node) {
  return share_of(&allocation.offered->allocatable_real[node], &allocation.taken->requested_real[node],
                  hn::Set(Real(), static_cast<double>(allocation.added)));
}

HWY_INLINE void store(hn::Vec<Real> deviation, std::uint8_t* out) {
  const Real d;
  store_scores(d, hn::Mul(hn::Sub(hn::Set(d, 1), deviation), hn::Set(d, 100)), out);
}

/// The usual case: CPU and memory.
void score_pair(const Allocation& first, const Allocation& second, Blocks blocks, std::uint8_t* scores) {
  const Real d;
  const double* first_allocatable = first.offered->allocatable_real.data();
  const double* first_requested = first.taken->requested_real.data();
  const double* second_allocatable = second.offered->allocatable_real.data();
  const double* second_requested = second.taken->requested_real.data();
  const auto first_added = hn::Set(d, static_cast<double>(first.added));
  const auto second_added = hn::Set(d, static_cast<double>(second.added));
  for (const std::uint32_t block : blocks) {
    for (std::size_t node = block * block_size; node < (block + 1) * block_size; node += hn::Lanes(d)) {
      const Share a = share_of(first_allocatable + node, first_requested + node, first_added);
      const Share b = share_of(second_allocatable + node, second_requested + node, second_added);
      const auto deviation = hn::Abs(hn::Mul(hn::Sub(a.used, b.used), hn::Set(d, 0.5)));
      store(hn::IfThenElseZero(hn::And(a.offered, b.offered), deviation), scores + node);
    }
  }
}

HWY_INLINE hn::Vec<Real> deviation_of(std::span<const Allocation> allocations, std::size_t node) {
  const Real d;
  const auto one = hn::Set(d, 1);
  auto count = hn::Zero(d);
  auto sum = hn::Zero(d);
  auto difference = hn::Zero(d);
  for (const Allocation& allocation : allocations) {
    const Share share = share_of(allocation, node);
    count = hn::Add(count, hn::IfThenElseZero(share.offered, one));
    sum = hn::Add(sum, share.used);
    difference = hn::IfThenElse(share.offered, hn::Sub(share.used, difference), difference);
  }
  const auto mean = hn::Div(sum, count);
  auto squares = hn::Zero(d);
  for (const Allocation& allocation : allocations) {
    const Share share = share_of(allocation, node);
    const auto distance = hn::IfThenElseZero(share.offered, hn::Sub(share.used, mean));
    squares = hn::Add(squares, hn::Mul(distance, distance));
  }
  // kube-scheduler has its own formula for two resources, which rounds differently.
  const auto of_two = hn::Abs(hn::Mul(difference, hn::Set(d, 0.5)));
  const auto deviation = hn::IfThenElse(hn::Eq(count, hn::Set(d, 2)), of_two, hn::Sqrt(hn::Div(squares, count)));
  return hn::IfThenElseZero(hn::Gt(count, one), deviation);
}

void score_balance(std::span<const Allocation> allocations, Blocks blocks, std::span<std::uint8_t> scores) {
  if (allocations.size() == 2) {
    score_pair(allocations[0], allocations[1], blocks, scores.data());
    return;
  }
  for (const std::uint32_t block : blocks) {
    for (std::size_t node = block * block_size; node < (block + 1) * block_size; node += hn::Lanes(Real())) {
      store(deviation_of(allocations, node), &scores[node]);
    }
  }
}

}  // namespace berth::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::kernels {

HWY_EXPORT(score_balance);

void score_balance(std::span<const Allocation> allocations, Blocks blocks, std::span<std::uint8_t> scores) {
  HWY_DYNAMIC_DISPATCH(score_balance)(allocations, blocks, scores);
}

}  // namespace berth::kernels
#endif
