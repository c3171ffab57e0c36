#pragma once

#include <bit>
#include <cstdint>
#include <iterator>
#include <span>
#include <vector>

#include "base/ids.h"

namespace berth {

/// Sixty-four consecutive nodes of a sparse set.
struct NodeWord {
  std::uint32_t position;
  std::uint64_t bits;
};

/// A set of nodes as the non-empty words of its bitmap. One form serves a zone, a rack and a single host.
using SparseNodes = std::span<const NodeWord>;

/// A set of nodes, one bit each. Sets that are combined must have the same capacity.
class NodeSet {
 public:
  static constexpr std::size_t word_size = 64;

  /// Visits the members in ascending order.
  class Iterator {
   public:
    using value_type = NodeId;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(std::span<const std::uint64_t> words) : words_(words), bits_(words.empty() ? 0 : words[0]) {
      skip_empty();
    }

    NodeId operator*() const {
      return static_cast<NodeId>((position_ * word_size) + static_cast<std::size_t>(std::countr_zero(bits_)));
    }
    Iterator& operator++() {
      bits_ &= bits_ - 1;
      skip_empty();
      return *this;
    }
    void operator++(int) { ++*this; }
    bool operator==(std::default_sentinel_t /*end*/) const { return bits_ == 0; }

   private:
    void skip_empty() {
      while (bits_ == 0 && ++position_ < words_.size()) {
        bits_ = words_[position_];
      }
    }

    std::span<const std::uint64_t> words_;
    std::size_t position_ = 0;
    std::uint64_t bits_;
  };

  NodeSet() = default;
  explicit NodeSet(std::size_t capacity) { reset(capacity); }

  /// Empties the set. `capacity` is a multiple of word_size.
  void reset(std::size_t capacity) { words_.assign(capacity / word_size, 0); }
  /// Keeps the members.
  void grow(std::size_t capacity) { words_.resize(capacity / word_size); }
  [[nodiscard]] std::size_t capacity() const { return words_.size() * word_size; }

  [[nodiscard]] bool contains(NodeId node) const { return (words_[index(node) / word_size] & bit(node)) != 0; }
  void insert(NodeId node) { words_[index(node) / word_size] |= bit(node); }
  void erase(NodeId node) { words_[index(node) / word_size] &= ~bit(node); }
  void set(NodeId node, bool member) { member ? insert(node) : erase(node); }

  NodeSet& operator&=(const NodeSet& other);
  NodeSet& operator|=(const NodeSet& other);
  NodeSet& operator-=(const NodeSet& other);
  NodeSet& operator|=(SparseNodes other);
  NodeSet& operator-=(SparseNodes other);
  friend NodeSet operator&(NodeSet a, const NodeSet& b) { return a &= b; }
  friend NodeSet operator-(NodeSet a, const NodeSet& b) { return a -= b; }

  [[nodiscard]] bool intersects(const NodeSet& other) const;
  [[nodiscard]] bool intersects(SparseNodes other) const;
  [[nodiscard]] bool is_subset_of(const NodeSet& other) const;
  [[nodiscard]] bool empty() const;
  [[nodiscard]] std::size_t count() const;
  /// The member with `rank` members before it. Requires rank < count().
  [[nodiscard]] NodeId nth(std::size_t rank) const;

  /// The next member, going round from the last to the first. Requires that there is one.
  [[nodiscard]] NodeId after(NodeId node) const {
    std::size_t position = index(node) / word_size;
    std::uint64_t bits = words_[position] & ~(bit(node) | (bit(node) - 1));
    while (bits == 0) {
      position = position + 1 < words_.size() ? position + 1 : 0;
      bits = words_[position];
    }
    return static_cast<NodeId>((position * word_size) + static_cast<std::size_t>(std::countr_zero(bits)));
  }

  [[nodiscard]] Iterator begin() const { return Iterator(words_); }
  [[nodiscard]] static std::default_sentinel_t end() { return {}; }
  [[nodiscard]] std::span<const std::uint64_t> words() const { return words_; }
  [[nodiscard]] std::span<std::uint64_t> words() { return words_; }

  bool operator==(const NodeSet&) const = default;

  static std::uint64_t bit(NodeId node) { return std::uint64_t{1} << (index(node) % word_size); }

 private:
  std::vector<std::uint64_t> words_;
};

}  // namespace berth
