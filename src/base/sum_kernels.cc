// The kernels that find the nodes with the highest weighted sum of scores.

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "base/kernels.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/sum_kernels.cc"
#include <hwy/foreach_target.h>

#include "base/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace berth::kernels::HWY_NAMESPACE {

constexpr std::size_t word_size = NodeSet::word_size;

/// The weighted sums of the nodes of one word, which stay in registers.
template <typename Total>
class Sums {
 public:
  HWY_INLINE Sums(std::span<const WeightedScores> columns, std::size_t first_node) {
    const hn::Rebind<std::uint8_t, D> bytes;
    parts_.fill(hn::Zero(D()));
    for (const auto [scores, weight] : columns) {
      const auto factor = hn::Set(D(), static_cast<Total>(weight));
      HWY_UNROLL(8)
      for (std::size_t part = 0; part < parts_.size(); ++part) {
        const auto widened = hn::PromoteTo(D(), hn::LoadU(bytes, scores + first_node + (part * lanes)));
        parts_[part] = hn::Add(parts_[part], hn::Mul(widened, factor));
      }
    }
  }

  [[nodiscard]] HWY_INLINE std::uint64_t above(int bound) const {
    const auto limit = hn::Set(D(), static_cast<Total>(bound));
    std::uint64_t bits = 0;
    HWY_UNROLL(8)
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      bits |= bits_of(D(), hn::Gt(parts_[part], limit)) << (part * lanes);
    }
    return bits;
  }

  [[nodiscard]] HWY_INLINE int highest_among(std::uint64_t members) const {
    auto highest = hn::Zero(D());
    HWY_UNROLL(8)
    for (std::size_t part = 0; part < parts_.size(); ++part) {
      const auto bytes = std::bit_cast<std::array<std::uint8_t, 8>>(members >> (part * lanes));
      highest = hn::Max(highest, hn::IfThenElseZero(hn::LoadMaskBits(D(), bytes.data()), parts_[part]));
    }
    return hn::GetLane(hn::MaxOfLanes(D(), highest));
  }

  [[nodiscard]] HWY_INLINE WordTop top_among(std::uint64_t members) const {
    const int highest = highest_among(members);
    return {.among = members, .best = above(highest - 1) & members, .sum = highest};
  }

 private:
  using D = hn::CappedTag<Total, 32>;
  static constexpr std::size_t lanes = hn::MaxLanes(D());
  std::array<hn::Vec<D>, word_size / lanes> parts_;
};

// One pass. Each word is held to the highest sum so far, and the words before the last rise are cleared at the end.
template <typename Total>
HWY_INLINE void select_best_as(std::span<const WeightedScores> columns, std::span<const std::uint64_t> words,
                               std::span<std::uint64_t> best) {
  int highest = 0;
  std::size_t last_rise = 0;
  for (std::size_t position = 0; position < words.size(); ++position) {
    best[position] = 0;
    if (words[position] == 0) {
      continue;
    }
    const Sums<Total> sums(columns, position * word_size);
    if (const std::uint64_t higher = sums.above(highest) & words[position]; higher != 0) {
      highest = sums.highest_among(higher);
      last_rise = position;
    }
    best[position] = sums.above(highest - 1) & words[position];
  }
  std::ranges::fill(best.first(last_rise), 0);
}

template <typename Total>
HWY_INLINE std::int32_t update_tops_as(std::span<const WeightedScores> columns, Words words, std::span<WordTop> tops) {
  std::int32_t ceiling = 0;
  for (std::size_t position = 0; position < words.size(); ++position) {
    WordTop& top = tops[position];
    if ((words[position] & ~top.among) != 0) {
      top = Sums<Total>(columns, position * word_size).top_among(words[position] | top.among);
    }
    ceiling = std::max(ceiling, words[position] != 0 ? top.sum : 0);
  }
  return ceiling;
}

template <typename Total>
HWY_INLINE Leaders find_leaders_as(std::span<const WeightedScores> columns, Words words, std::span<const WordTop> tops,
                                   std::size_t start, std::int32_t floor, std::int32_t ceiling) {
  Leaders leaders{.sum = floor};
  std::size_t position = start;
  for (std::size_t left = words.size(); left > 0 && leaders.sum < ceiling; --left) {
    if (WordTop top = tops[position]; top.sum > leaders.sum && words[position] != 0) {
      if ((top.best & words[position]) == 0 && top.sum - 1 > leaders.sum) {
        top = Sums<Total>(columns, position * word_size).top_among(words[position]);
      }
      if (const std::uint64_t bits = top.best & words[position]; bits != 0 && top.sum > leaders.sum) {
        leaders = {.sum = top.sum, .nodes = {.position = static_cast<std::uint32_t>(position), .bits = bits}};
      }
    }
    position = position + 1 < words.size() ? position + 1 : 0;
  }
  return leaders;
}

HWY_INLINE bool are_narrow(std::span<const WeightedScores> columns) {
  std::int64_t most = 0;
  for (const WeightedScores& column : columns) {
    most += std::int64_t{column.weight} * std::numeric_limits<std::uint8_t>::max();
  }
  return most <= std::numeric_limits<std::int16_t>::max();
}

void select_best(std::span<const WeightedScores> columns, Words words, std::span<std::uint64_t> best) {
  are_narrow(columns) ? select_best_as<std::int16_t>(columns, words, best)
                      : select_best_as<std::int32_t>(columns, words, best);
}

std::int32_t update_tops(std::span<const WeightedScores> columns, Words words, std::span<WordTop> tops) {
  return are_narrow(columns) ? update_tops_as<std::int16_t>(columns, words, tops)
                             : update_tops_as<std::int32_t>(columns, words, tops);
}

Leaders find_leaders(std::span<const WeightedScores> columns, Words words, std::span<const WordTop> tops,
                     std::size_t start, std::int32_t floor, std::int32_t ceiling) {
  return are_narrow(columns) ? find_leaders_as<std::int16_t>(columns, words, tops, start, floor, ceiling)
                             : find_leaders_as<std::int32_t>(columns, words, tops, start, floor, ceiling);
}

}  // namespace berth::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::kernels {

HWY_EXPORT(update_tops);
HWY_EXPORT(find_leaders);
HWY_EXPORT(select_best);

std::int32_t update_tops(std::span<const WeightedScores> columns, const NodeSet& nodes, std::span<WordTop> tops) {
  return HWY_DYNAMIC_DISPATCH(update_tops)(columns, nodes.words(), tops);
}

Leaders find_leaders(std::span<const WeightedScores> columns, const NodeSet& nodes, std::span<const WordTop> tops,
                     std::size_t start, std::int32_t floor, std::int32_t ceiling) {
  return HWY_DYNAMIC_DISPATCH(find_leaders)(columns, nodes.words(), tops, start, floor, ceiling);
}

void select_best(std::span<const WeightedScores> columns, const NodeSet& nodes, NodeSet& best) {
  best.grow(nodes.capacity());
  HWY_DYNAMIC_DISPATCH(select_best)(columns, nodes.words(), best.words());
}

}  // namespace berth::kernels
#endif
