#include "base/kernels.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/error.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/kernels.cc"
#include <hwy/foreach_target.h>

#include "base/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace berth::kernels::HWY_NAMESPACE {

constexpr std::size_t word_size = NodeSet::word_size;

/// Calls `step` with a tag and a position, for whole vectors of words and then for single ones, until it returns true.
template <typename Step>
HWY_INLINE bool any_step(std::size_t size, const Step& step) {
  const Tag<std::uint64_t> d;
  std::size_t position = 0;
  for (; position + hn::Lanes(d) <= size; position += hn::Lanes(d)) {
    if (step(d, position)) {
      return true;
    }
  }
  for (; position < size; ++position) {
    if (step(hn::CappedTag<std::uint64_t, 1>(), position)) {
      return true;
    }
  }
  return false;
}

template <Combination combination, typename D>
HWY_INLINE hn::Vec<D> combined(D d, const std::uint64_t* first, const std::uint64_t* second) {
  if constexpr (combination == Combination::both) {
    return hn::And(hn::LoadU(d, first), hn::LoadU(d, second));
  } else if constexpr (combination == Combination::either) {
    return hn::Or(hn::LoadU(d, first), hn::LoadU(d, second));
  } else {
    return hn::AndNot(hn::LoadU(d, second), hn::LoadU(d, first));
  }
}

template <typename D>
HWY_INLINE bool has_bits(D d, hn::Vec<D> words) {
  return !hn::AllTrue(d, hn::Eq(words, hn::Zero(d)));
}

template <Combination combination>
void combine_as(std::span<std::uint64_t> words, Words other) {
  any_step(words.size(), [=](auto d, std::size_t position) HWY_ATTR {
    hn::StoreU(combined<combination>(d, &words[position], &other[position]), d, &words[position]);
    return false;
  });
}

void combine(std::span<std::uint64_t> words, Combination combination, Words other) {
  using enum Combination;
  static constexpr std::array all{combine_as<both>, combine_as<either>, combine_as<only_first>};
  all[index(combination)](words, other);
}

template <Combination combination>
bool any_as(Words words, Words other) {
  return any_step(words.size(), [=](auto d, std::size_t position) HWY_ATTR {
    return has_bits(d, combined<combination>(d, &words[position], &other[position]));
  });
}

bool any_in(Words words, Combination combination, Words other) {
  using enum Combination;
  static constexpr std::array all{any_as<both>, any_as<either>, any_as<only_first>};
  return all[index(combination)](words, other);
}

Split split(std::span<std::uint64_t> words, Words by, std::span<std::uint64_t> moved) {
  any_step(words.size(), [=](auto d, std::size_t position) HWY_ATTR {
    const auto all = hn::LoadU(d, &words[position]);
    const auto leaving = hn::And(all, hn::LoadU(d, &by[position]));
    hn::StoreU(leaving, d, &moved[position]);
    hn::StoreU(hn::Xor(all, leaving), d, &words[position]);
    return false;
  });
  return {.has_moved = any_as<Combination::both>(moved, moved), .has_left = any_as<Combination::both>(words, words)};
}

std::size_t count_bits(std::span<const std::uint64_t> words) {
  std::size_t count = 0;
  for (const std::uint64_t word : words) {
    count += hwy::PopCount(word);
  }
  return count;
}

std::size_t find_bit(std::span<const std::uint64_t> words, std::size_t rank) {
  for (std::size_t position = 0; position < words.size(); ++position) {
    std::uint64_t word = words[position];
    if (const std::size_t count = hwy::PopCount(word); rank >= count) {
      rank -= count;
      continue;
    }
    for (; rank > 0; --rank) {
      word &= word - 1;
    }
    return (position * word_size) + hwy::Num0BitsBelowLS1Bit_Nonzero64(word);
  }
  abort_on_bug("the rank is below the count");
}

/// One bit for each of eight values.
HWY_INLINE std::uint64_t eight_below(const std::int64_t* values, std::int64_t threshold) {
  const Tag<std::int64_t> d;
  std::uint64_t below = 0;
  for (std::size_t lane = 0; lane < block_size; lane += hn::Lanes(d)) {
    below |= bits_of(d, hn::Lt(hn::LoadU(d, values + lane), hn::Set(d, threshold))) << lane;
  }
  return below;
}

void select_at_least(std::span<const std::int64_t> column, std::int64_t threshold, Blocks blocks, NodeSet& out,
                     std::span<const std::int64_t> least) {
  static_assert(std::endian::native == std::endian::little && block_size == 8, "a block is one byte of a set");
  const std::span<std::byte> bytes = std::as_writable_bytes(out.words());
  if (blocks.size() != least.size()) {
    for (const std::size_t block : blocks) {
      const bool all_pass = !least.empty() && least[block] >= threshold;
      bytes[block] = static_cast<std::byte>(all_pass ? 0xff : ~eight_below(&column[block * block_size], threshold));
    }
    return;
  }
  for (std::size_t first = 0; first < least.size(); first += block_size) {  // Every block is asked for.
    std::uint64_t below = 0;
    if (eight_below(&least[first], threshold) != 0) {
      HWY_UNROLL(8)
      for (std::size_t block = 0; block < block_size; ++block) {
        below |= eight_below(&column[(first + block) * block_size], threshold) << (block * block_size);
      }
    }
    out.words()[first / block_size] = ~below;
  }
}

template <Relation relation, typename Vector>
HWY_INLINE auto compare(Vector value, Vector bound) {
  if constexpr (relation == Relation::less) {
    return hn::Lt(value, bound);
  } else if constexpr (relation == Relation::at_most) {
    return hn::Le(value, bound);
  } else if constexpr (relation == Relation::equal) {
    return hn::Eq(value, bound);
  } else if constexpr (relation == Relation::at_least) {
    return hn::Ge(value, bound);
  } else {
    return hn::Gt(value, bound);
  }
}

template <Relation relation>
void select_as(std::span<const double> column, double bound, std::span<std::uint64_t> words) {
  const Tag<double> d;
  const auto limit = hn::Set(d, bound);
  for (std::size_t position = 0; position < words.size(); ++position) {
    std::uint64_t bits = 0;
    HWY_UNROLL(16)
    for (std::size_t lane = 0; lane < word_size; lane += hn::Lanes(d)) {
      bits |= bits_of(d, compare<relation>(hn::LoadU(d, &column[(position * word_size) + lane]), limit)) << lane;
    }
    words[position] = bits;
  }
}

void select_where(std::span<const double> column, Relation relation, double bound, std::span<std::uint64_t> words) {
  using enum Relation;
  static constexpr std::array by_relation{select_as<less>, select_as<at_most>, select_as<equal>, select_as<at_least>,
                                          select_as<greater>};
  by_relation[index(relation)](column, bound, words);
}

HWY_INLINE void fill_in_word(std::uint64_t bits, std::uint8_t value, std::uint8_t* column) {
  const hn::CappedTag<std::uint8_t, word_size> d;
  for (std::size_t lane = 0; lane < word_size; lane += hn::Lanes(d)) {
    const auto bytes = std::bit_cast<std::array<std::uint8_t, 8>>(bits >> lane);
    hn::StoreU(hn::IfThenElse(hn::LoadMaskBits(d, bytes.data()), hn::Set(d, value), hn::LoadU(d, column + lane)), d,
               column + lane);
  }
}

void fill_dense(std::span<const std::uint64_t> words, std::uint8_t value, std::span<std::uint8_t> column) {
  for (std::size_t position = 0; position < words.size(); ++position) {
    fill_in_word(words[position], value, &column[position * word_size]);
  }
}

void fill_sparse(SparseNodes nodes, std::uint8_t value, std::span<std::uint8_t> column) {
  for (const NodeWord& word : nodes) {
    fill_in_word(word.bits, value, &column[word.position * word_size]);
  }
}

HWY_INLINE void add_in_word(std::uint64_t bits, double value, double* column) {
  constexpr std::size_t few = 12;  // Below this, one addition a member beats a sweep of the word.
  if (hwy::PopCount(bits) < few) {
    for (; bits != 0; bits &= bits - 1) {
      column[hwy::Num0BitsBelowLS1Bit_Nonzero64(bits)] += value;
    }
    return;
  }
  const Tag<double> d;
  const auto addend = hn::Set(d, value);
  for (std::size_t lane = 0; lane < word_size; lane += hn::Lanes(d)) {
    const auto sum = hn::Add(hn::LoadU(d, column + lane), hn::IfThenElseZero(mask_of(d, bits >> lane), addend));
    hn::StoreU(sum, d, column + lane);
  }
}

void add_dense(std::span<const std::uint64_t> words, double value, std::span<double> column) {
  for (std::size_t position = 0; position < words.size(); ++position) {
    add_in_word(words[position], value, &column[position * word_size]);
  }
}

void add_sparse(SparseNodes nodes, double value, std::span<double> column) {
  for (const NodeWord& word : nodes) {
    add_in_word(word.bits, value, &column[word.position * word_size]);
  }
}

Range range_of(std::span<const double> column, std::span<const std::uint64_t> words) {
  const Tag<double> d;
  const auto above_all = hn::Set(d, std::numeric_limits<double>::infinity());
  const auto below_all = hn::Neg(above_all);
  auto min = above_all;
  auto max = below_all;
  for (std::size_t position = 0; position < words.size(); ++position) {
    for (std::size_t lane = 0; lane < word_size && (words[position] >> lane) != 0; lane += hn::Lanes(d)) {
      const auto member = mask_of(d, words[position] >> lane);
      const auto values = hn::LoadU(d, &column[(position * word_size) + lane]);
      min = hn::Min(min, hn::IfThenElse(member, values, above_all));
      max = hn::Max(max, hn::IfThenElse(member, values, below_all));
    }
  }
  return {.min = hn::GetLane(hn::MinOfLanes(d, min)), .max = hn::GetLane(hn::MaxOfLanes(d, max))};
}

HWY_INLINE void rescale_lanes(hn::Vec<Tag<double>> raw, const Scale& scale, std::uint8_t* out) {
  const Tag<double> d;
  const auto whole = hn::Floor(hn::Add(raw, hn::Set(d, 0.5)));
  const auto shifted = hn::Add(hn::Mul(whole, hn::Set(d, scale.slope)), hn::Set(d, scale.offset));
  const auto score = hn::Floor(hn::Mul(hn::Set(d, scale.factor), hn::Div(shifted, hn::Set(d, scale.divisor))));
  store_scores(d, scale.reversed ? hn::Sub(hn::Set(d, 100), score) : score, out);
}

// Where scores come from a few pods, most nodes have none, and are spared the division.
void rescale(std::span<const double> column, Scale scale, std::span<std::uint8_t> out) {
  const Tag<double> d;
  std::array<std::uint8_t, block_size> of_zero{};
  rescale_lanes(hn::Zero(d), scale, of_zero.data());
  std::ranges::fill(out.first(column.size()), of_zero.front());
  for (std::size_t node = 0; node < column.size(); node += hn::Lanes(d)) {
    if (const auto raw = hn::LoadU(d, &column[node]); !hn::AllTrue(d, hn::Eq(raw, hn::Zero(d)))) {
      rescale_lanes(raw, scale, &out[node]);
    }
  }
}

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

HWY_EXPORT(count_bits);
HWY_EXPORT(find_bit);
HWY_EXPORT(select_at_least);
HWY_EXPORT(select_where);
HWY_EXPORT(fill_dense);
HWY_EXPORT(fill_sparse);
HWY_EXPORT(add_dense);
HWY_EXPORT(add_sparse);
HWY_EXPORT(range_of);
HWY_EXPORT(rescale);
HWY_EXPORT(select_best);
HWY_EXPORT(update_tops);
HWY_EXPORT(find_leaders);
HWY_EXPORT(combine);
HWY_EXPORT(any_in);
HWY_EXPORT(split);

void combine(std::span<std::uint64_t> words, Combination combination, Words other) {
  invariant(words.size() == other.size(), "combined node sets have one capacity");
  HWY_DYNAMIC_DISPATCH(combine)(words, combination, other);
}

bool any_in(Words words, Combination combination, Words other) {
  invariant(words.size() == other.size(), "compared node sets have one capacity");
  return HWY_DYNAMIC_DISPATCH(any_in)(words, combination, other);
}

Split split(std::span<std::uint64_t> words, Words by, std::span<std::uint64_t> moved) {
  invariant(words.size() == by.size() && words.size() == moved.size(), "split node sets have one capacity");
  return HWY_DYNAMIC_DISPATCH(split)(words, by, moved);
}

std::int32_t update_tops(std::span<const WeightedScores> columns, const NodeSet& nodes, std::span<WordTop> tops) {
  return HWY_DYNAMIC_DISPATCH(update_tops)(columns, nodes.words(), tops);
}

Leaders find_leaders(std::span<const WeightedScores> columns, const NodeSet& nodes, std::span<const WordTop> tops,
                     std::size_t start, std::int32_t floor, std::int32_t ceiling) {
  return HWY_DYNAMIC_DISPATCH(find_leaders)(columns, nodes.words(), tops, start, floor, ceiling);
}

std::size_t count_bits(std::span<const std::uint64_t> words) { return HWY_DYNAMIC_DISPATCH(count_bits)(words); }

std::size_t find_bit(std::span<const std::uint64_t> words, std::size_t rank) {
  return HWY_DYNAMIC_DISPATCH(find_bit)(words, rank);
}

void select_at_least(std::span<const std::int64_t> column, std::int64_t threshold, Blocks blocks, NodeSet& out,
                     std::span<const std::int64_t> least) {
  HWY_DYNAMIC_DISPATCH(select_at_least)(column, threshold, blocks, out, least);
}

void select_where(std::span<const double> column, Relation relation, double bound, NodeSet& out) {
  out.grow(column.size());
  HWY_DYNAMIC_DISPATCH(select_where)(column, relation, bound, out.words());
}

void fill_where(const NodeSet& nodes, std::uint8_t value, std::span<std::uint8_t> column) {
  HWY_DYNAMIC_DISPATCH(fill_dense)(nodes.words(), value, column);
}

void fill_where(SparseNodes nodes, std::uint8_t value, std::span<std::uint8_t> column) {
  HWY_DYNAMIC_DISPATCH(fill_sparse)(nodes, value, column);
}

void add_where(const NodeSet& nodes, double value, std::span<double> column) {
  HWY_DYNAMIC_DISPATCH(add_dense)(nodes.words(), value, column);
}

void add_where(SparseNodes nodes, double value, std::span<double> column) {
  HWY_DYNAMIC_DISPATCH(add_sparse)(nodes, value, column);
}

Range range_of(std::span<const double> column, const NodeSet& nodes) {
  return HWY_DYNAMIC_DISPATCH(range_of)(column, nodes.words());
}

void rescale(std::span<const double> column, const Scale& scale, std::span<std::uint8_t> out) {
  HWY_DYNAMIC_DISPATCH(rescale)(column, scale, out);
}

void select_best(std::span<const WeightedScores> columns, const NodeSet& nodes, NodeSet& best) {
  best.grow(nodes.capacity());
  HWY_DYNAMIC_DISPATCH(select_best)(columns, nodes.words(), best.words());
}

}  // namespace berth::kernels
#endif
