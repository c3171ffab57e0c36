#include "base/node_set.h"

#include <algorithm>

#include "base/kernels.h"

namespace berth {

NodeSet& NodeSet::operator&=(const NodeSet& other) {
  kernels::combine(words_, kernels::Combination::both, other.words_);
  return *this;
}

NodeSet& NodeSet::operator|=(const NodeSet& other) {
  kernels::combine(words_, kernels::Combination::either, other.words_);
  return *this;
}

NodeSet& NodeSet::operator-=(const NodeSet& other) {
  kernels::combine(words_, kernels::Combination::only_first, other.words_);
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
  return capacity() != other.capacity() || kernels::any_in(words_, kernels::Combination::both, other.words_);
}

bool NodeSet::intersects(SparseNodes other) const {
  return std::ranges::any_of(other, [&](const NodeWord& word) { return (words_[word.position] & word.bits) != 0; });
}

bool NodeSet::is_subset_of(const NodeSet& other) const {
  return capacity() == other.capacity() && !kernels::any_in(words_, kernels::Combination::only_first, other.words_);
}

bool NodeSet::empty() const { return !intersects(*this); }

std::size_t NodeSet::count() const { return kernels::count_bits(words_); }

NodeId NodeSet::nth(std::size_t rank) const { return static_cast<NodeId>(kernels::find_bit(words_, rank)); }

}  // namespace berth
