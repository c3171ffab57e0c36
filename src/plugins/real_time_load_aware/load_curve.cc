#include "plugins/real_time_load_aware/load_curve.h"

#include <algorithm>

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "plugins/real_time_load_aware/load_curve.cc"
#include <hwy/foreach_target.h>

#include "base/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace berth::kernels::HWY_NAMESPACE {

using Floats = hn::Vec<Tag<float>>;

HWY_INLINE Floats all_of(double value) { return hn::Set(Tag<float>(), static_cast<float>(value)); }

void score_load(const LoadColumns& columns, const Use& added, const Use& targets, Blocks blocks,
                std::span<std::uint8_t> scores) {
  const Tag<float> d;
  const auto [cpu_target, memory_target] = targets;
  const Floats cpu_added = all_of(added[0]);
  const Floats memory_added = all_of(added[1]);
  const Floats cpu_cost = all_of(22.5 / cpu_target);
  const Floats memory_cost = all_of(7.5 / memory_target);
  const Floats cpu_fall = all_of(30 / std::max(1 - cpu_target, 0.01));
  const Floats memory_fall = all_of(30 / std::max(1 - memory_target, 0.01));
  const float* cpu_room = columns.room[0].data();
  const float* memory_room = columns.room[1].data();
  const float* cpu_per_unit = columns.per_unit[0].data();
  const float* memory_per_unit = columns.per_unit[1].data();
  const float* calm = columns.calm.data();
  for (const std::uint32_t block : blocks) {
    for (std::size_t lane = 0; lane < block_size; lane += hn::Lanes(d)) {
      const std::size_t slot = (block * block_size) + lane;
      // The shares by which the node would be past each target.
      const Floats cpu = hn::Mul(hn::Sub(cpu_added, hn::LoadU(d, cpu_room + slot)), hn::LoadU(d, cpu_per_unit + slot));
      const Floats memory =
          hn::Mul(hn::Sub(memory_added, hn::LoadU(d, memory_room + slot)), hn::LoadU(d, memory_per_unit + slot));
      const Floats fall = hn::Max(hn::Mul(cpu, cpu_fall), hn::Mul(memory, memory_fall));
      const Floats within = hn::Sub(all_of(70), hn::Add(hn::Mul(cpu, cpu_cost), hn::Mul(memory, memory_cost)));
      const Floats score =
          hn::IfThenElse(hn::Gt(fall, all_of(0)), hn::Max(all_of(0), hn::Sub(all_of(30), fall)), within);
      store_scores(d, hn::Add(hn::Mul(score, hn::LoadU(d, calm + slot)), all_of(0.5)), &scores[slot]);
    }
  }
}

}  // namespace berth::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::kernels {

HWY_EXPORT(score_load);

void score_load(const LoadColumns& columns, const Use& added, const Use& targets, Blocks blocks,
                std::span<std::uint8_t> scores) {
  HWY_DYNAMIC_DISPATCH(score_load)(columns, added, targets, blocks, scores);
}

}  // namespace berth::kernels
#endif
