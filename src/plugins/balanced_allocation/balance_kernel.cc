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

HWY_INLINE Share share_of(const Allocation& allocation, std::size_t node) {
  const Real d;
  const auto capacity = hn::LoadU(d, &allocation.columns->allocatable_real[node]);
  const auto offered = hn::Gt(capacity, hn::Zero(d));
  const auto wanted = hn::Add(hn::LoadU(d, &allocation.columns->requested_real[node]),
                              hn::Set(d, static_cast<double>(allocation.added)));
  return {.offered = offered, .used = hn::IfThenElseZero(offered, hn::Min(hn::Div(wanted, capacity), hn::Set(d, 1)))};
}

HWY_INLINE hn::Vec<Real> deviation_of_pair(std::span<const Allocation> allocations, std::size_t node) {
  const Share a = share_of(allocations[0], node);
  const Share b = share_of(allocations[1], node);
  return hn::IfThenElseZero(hn::And(a.offered, b.offered),
                            hn::Abs(hn::Mul(hn::Sub(a.used, b.used), hn::Set(Real(), 0.5))));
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

HWY_NOINLINE void score_exactly(std::span<const Allocation> allocations, std::size_t block, std::uint8_t* scores) {
  const Real d;
  for (std::size_t node = block * block_size; node < (block + 1) * block_size; node += hn::Lanes(d)) {
    const auto deviation =
        allocations.size() == 2 ? deviation_of_pair(allocations, node) : deviation_of(allocations, node);
    store_scores(d, hn::Mul(hn::Sub(hn::Set(d, 1), deviation), hn::Set(d, 100)), scores + node);
  }
}

/// Returns the lanes in which an estimate is too close to call.
template <typename D>
HWY_INLINE hn::Mask<D> estimate_pair(D d, const Estimate& a, const Estimate& b, std::size_t node,
                                     std::uint8_t* scores) {
  const auto full = hn::Set(d, 100);
  const auto a_per_unit = hn::LoadU(d, a.percent_per_unit + node);
  const auto b_per_unit = hn::LoadU(d, b.percent_per_unit + node);
  const auto a_used =
      hn::Min(hn::Add(hn::LoadU(d, a.percent_used + node), hn::Mul(a_per_unit, hn::Set(d, a.added))), full);
  const auto b_used =
      hn::Min(hn::Add(hn::LoadU(d, b.percent_used + node), hn::Mul(b_per_unit, hn::Set(d, b.added))), full);
  const auto has_both = hn::Gt(hn::Min(a_per_unit, b_per_unit), hn::Zero(d));
  const auto deviation = hn::IfThenElseZero(has_both, hn::Mul(hn::Abs(hn::Sub(a_used, b_used)), hn::Set(d, 0.5F)));
  store_scores(d, hn::Sub(full, deviation), scores + node);
  return hn::And(has_both, is_near_whole(d, deviation));
}

void score_balance(std::span<const Allocation> allocations, Blocks blocks, std::span<std::uint8_t> scores) {
  if (allocations.size() != 2) {
    for (const std::size_t block : blocks) {
      score_exactly(allocations, block, scores.data());
    }
    return;
  }
  const Estimate first(allocations[0]);
  const Estimate second(allocations[1]);
  estimate_or_work_out(
      blocks, scores.size(),
      [=](auto d, std::size_t node) HWY_ATTR { return estimate_pair(d, first, second, node, scores.data()); },
      [=](std::size_t block) HWY_ATTR { score_exactly(allocations, block, scores.data()); });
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
