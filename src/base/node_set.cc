#include "base/node_set.h"

#include <algorithm>
#include <functional>

#include "base/error.h"
#include "base/kernels.h"

namespace berth {
namespace {

template <typename Operation>
void combine(std::span<std::uint64_t> words, std::span<const std::uint64_t> other, Operation operation) {
  invariant(words.size() == other.size(), "combined node sets have one capacity");
#pragma omp simd
  for (std::size_t position = 0; position < words.size(); ++position) {
    words[position] = operation(words[position], other[position]);
  }
}

}  // namespace

NodeSet& NodeSet::operator&=(const NodeSet& other) {
  combine(words_, other.words_, std::bit_and{});
  return *this;
}

NodeSet& NodeSet::operator|=(const NodeSet& other) {
  combine(words_, other.words_, std::bit_or{});
  return *this;
}

NodeSet& NodeSet::operator-=(const NodeSet& other) {
  combine(words_, other.words_, [](std::uint64_t a, std::uint64_t b) { return a & ~b; });
  return *this;
}

NodeSet& NodeSet::operator|=(SparseNodes other) {
  for (const NodeWord& word : other) {
    words_[word.position] |= word.bits;
  }
  return *this;
}

NodeSet& NodeSet::operator-=(SparseNodes other) {
  for (const NodeWord& word : other) {
    words_[word.position] &= ~word.bits;
  }
  return *this;
}

bool NodeSet::intersects(const NodeSet& other) const {
  return !std::ranges::equal(words_, other.words_, [](std::uint64_t a, std::uint64_t b) { return (a & b) == 0; });
}

bool NodeSet::intersects(SparseNodes other) const {
  return std::ranges::any_of(other, [&](const NodeWord& word) { return (words_[word.position] & word.bits) != 0; });
}

bool NodeSet::is_subset_of(const NodeSet& other) const {
  return std::ranges::equal(words_, other.words_, [](std::uint64_t a, std::uint64_t b) { return (a & ~b) == 0; });
}

bool NodeSet::empty() const {
  return std::ranges::all_of(words_, [](std::uint64_t word) { return word == 0; });
}

std::size_t NodeSet::count() const { return kernels::count_bits(words_); }

NodeId NodeSet::nth(std::size_t rank) const { return static_cast<NodeId>(kernels::find_bit(words_, rank)); }

}  // namespace berth
