#include "plugins/node_resources_fit/strategy.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/node_resources_fit/strategy.cc"
#include <hwy/foreach_target.h>

#include "base/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace berth::kernels::HWY_NAMESPACE {

using Type = plugins::Strategy::Type;
using Real = Tag<double>;

// The floor of a correctly rounded quotient of two whole numbers below 2^53 is their integer quotient.
template <Type type>
HWY_INLINE hn::Vec<Real> weighted_mean(const double* curve, std::span<const Allocation> allocations, std::size_t node) {
  const Real d;
  const auto zero = hn::Zero(d);
  auto sum = zero;
  auto weights = zero;
  for (const Allocation& allocation : allocations) {
    const auto capacity = hn::LoadU(d, &allocation.columns->allocatable_real[node]);
    const auto wanted = hn::Add(hn::LoadU(d, &allocation.columns->requested_real[node]),
                                hn::Set(d, static_cast<double>(allocation.added)));
    const auto used = hn::Min(wanted, capacity);
    const auto measured = type == Type::least_allocated ? hn::Sub(capacity, used) : used;
    auto counts = hn::Gt(capacity, zero);
    auto score = hn::IfThenElseZero(counts, hn::Floor(hn::Div(hn::Mul(measured, hn::Set(d, 100)), capacity)));
    if constexpr (type == Type::requested_to_capacity_ratio) {
      score = hn::IfThenElseZero(counts, hn::GatherIndex(d, curve, hn::ConvertTo(hn::RebindToSigned<Real>(), score)));
      counts = hn::Gt(score, zero);
    }
    const auto weight = hn::Set(d, static_cast<double>(allocation.weight));
    sum = hn::Add(sum, hn::Mul(score, weight));
    weights = hn::Add(weights, hn::IfThenElseZero(counts, weight));
  }
  const auto mean = hn::Div(sum, hn::Max(weights, hn::Set(d, 1)));
  return type == Type::requested_to_capacity_ratio ? hn::Add(mean, hn::Set(d, 0.5)) : mean;
}

template <Type type>
HWY_NOINLINE void score_exactly(const double* curve, std::span<const Allocation> allocations, std::size_t block,
                                std::uint8_t* scores) {
  const Real d;
  for (std::size_t node = block * block_size; node < (block + 1) * block_size; node += hn::Lanes(d)) {
    store_scores(d, weighted_mean<type>(curve, allocations, node), scores + node);
  }
}

/// Returns the lanes in which an estimate is too close to call.
template <Type type, typename D>
HWY_INLINE hn::Mask<D> estimate_pair(D d, const std::array<Estimate, 2>& pair, std::size_t node, std::uint8_t* scores) {
  auto sum = hn::Zero(d);
  auto weights = hn::Zero(d);
  auto unsure = hn::FirstN(d, 0);
  const auto add = [&](const Estimate& estimate) HWY_ATTR {
    const auto per_unit = hn::LoadU(d, estimate.percent_per_unit + node);
    const auto counts = hn::Gt(per_unit, hn::Zero(d));
    const auto used =
        hn::Min(hn::Add(hn::LoadU(d, estimate.percent_used + node), hn::Mul(per_unit, hn::Set(d, estimate.added))),
                hn::Set(d, 100.5F));
    const auto score =
        hn::Floor(type == Type::least_allocated ? hn::Max(hn::Sub(hn::Set(d, 100), used), hn::Zero(d)) : used);
    const auto weight = hn::IfThenElseZero(counts, hn::Set(d, estimate.weight));
    unsure = hn::Or(unsure, hn::And(counts, is_near_whole(d, used)));
    sum = hn::Add(sum, hn::Mul(score, weight));
    weights = hn::Add(weights, weight);
  };
  add(pair[0]);
  add(pair[1]);
  store_scores(d, hn::Div(sum, hn::Max(weights, hn::Set(d, 1))), scores + node);
  return unsure;
}

template <Type type>
void score_blocks(const double* curve, std::span<const Allocation> allocations, Blocks blocks,
                  std::span<std::uint8_t> column) {
  std::uint8_t* const scores = column.data();
  if (type == Type::requested_to_capacity_ratio || allocations.size() != 2) {
    for (const std::size_t block : blocks) {
      score_exactly<type>(curve, allocations, block, scores);
    }
    return;
  }
  const std::array pair{Estimate(allocations[0]), Estimate(allocations[1])};
  estimate_or_work_out(
      blocks, column.size(),
      [=](auto d, std::size_t node) HWY_ATTR { return estimate_pair<type>(d, pair, node, scores); },
      [=](std::size_t block) HWY_ATTR { score_exactly<type>(curve, allocations, block, scores); });
}

void score_allocations(const plugins::Strategy& strategy, std::span<const Allocation> allocations, Blocks blocks,
                       std::span<std::uint8_t> scores) {
  switch (strategy.type) {
    case Type::least_allocated:
      score_blocks<Type::least_allocated>(nullptr, allocations, blocks, scores);
      break;
    case Type::most_allocated:
      score_blocks<Type::most_allocated>(nullptr, allocations, blocks, scores);
      break;
    case Type::requested_to_capacity_ratio:
      score_blocks<Type::requested_to_capacity_ratio>(strategy.curve.data(), allocations, blocks, scores);
      break;
  }
}

}  // namespace berth::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::kernels {

HWY_EXPORT(score_allocations);

void score_allocations(const plugins::Strategy& strategy, std::span<const Allocation> allocations, Blocks blocks,
                       std::span<std::uint8_t> scores) {
  HWY_DYNAMIC_DISPATCH(score_allocations)(strategy, allocations, blocks, scores);
}

}  // namespace berth::kernels

namespace berth::plugins {

std::uint8_t Strategy::score(std::span<const Allocation> allocations, NodeId node) const {
  const bool on_curve = type == Type::requested_to_capacity_ratio;
  Wide sum = 0;
  Wide weights = 0;
  for (const Allocation& allocation : allocations) {
    const Wide capacity = allocation.columns->allocatable[index(node)];
    if (capacity == 0) {
      continue;
    }
    const Wide used = std::min(allocation.columns->requested[index(node)] + allocation.added, capacity);
    const Wide percent = (type == Type::least_allocated ? capacity - used : used) * 100 / capacity;
    const Wide points = on_curve ? static_cast<Wide>(curve.at(static_cast<std::size_t>(percent))) : percent;
    sum += points * allocation.weight;
    // On a curve, kube-scheduler leaves a resource that scores zero out of the mean, and rounds to the nearest.
    weights += on_curve && points == 0 ? 0 : allocation.weight;
  }
  if (weights == 0) {
    return 0;
  }
  return static_cast<std::uint8_t>(on_curve ? ((2 * sum) + weights) / (2 * weights) : sum / weights);
}

}  // namespace berth::plugins
#endif
