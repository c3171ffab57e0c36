// The kernels that combine, split and count sets of nodes.

#include <array>

#include "base/error.h"
#include "base/kernels.h"

// Highway compiles this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "base/set_kernels.cc"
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

}  // namespace berth::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace berth::kernels {

HWY_EXPORT(combine);
HWY_EXPORT(any_in);
HWY_EXPORT(split);
HWY_EXPORT(count_bits);
HWY_EXPORT(find_bit);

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

std::size_t count_bits(std::span<const std::uint64_t> words) { return HWY_DYNAMIC_DISPATCH(count_bits)(words); }

std::size_t find_bit(std::span<const std::uint64_t> words, std::size_t rank) {
  return HWY_DYNAMIC_DISPATCH(find_bit)(words, rank);
}

}  // namespace berth::kernels
#endif
