// The kernels that select from, fill and rescale columns.

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "base/ids.h"
#include "base/kernels.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/column_kernels.cc"
#include <hwy/foreach_target.h>

#include "base/lanes.h"

HWY_BEFORE_NAMESPACE();
namespace berth::kernels::HWY_NAMESPACE {

constexpr std::size_t word_size = NodeSet::word_size;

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

}  // namespace berth::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::kernels {

HWY_EXPORT(select_at_least);
HWY_EXPORT(select_where);
HWY_EXPORT(fill_dense);
HWY_EXPORT(fill_sparse);
HWY_EXPORT(add_dense);
HWY_EXPORT(add_sparse);
HWY_EXPORT(range_of);
HWY_EXPORT(rescale);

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

}  // namespace berth::kernels
#endif
