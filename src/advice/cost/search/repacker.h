#pragma once

#include <random>

#include "advice/cost/search/packing.h"

namespace berth::cost {

/// The same numbers on every platform, which the standard's distributions do not promise.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  /// Requires a `count` from 1 to 2^32.
  std::size_t below(std::size_t count) { return ((engine_() >> 32U) * count) >> 32U; }
  /// From 0 up to 1.
  double share() { return static_cast<double>(engine_() >> 11U) * 0x1p-53; }

 private:
  std::mt19937_64 engine_;
};

/// Finds room for pods on nodes that are nearly full. It lets the nodes overflow at first, and then moves and swaps
/// pods at random, keeping what lessens the overflow and now and then what does not.
class Repacker {
 public:
  Repacker(const Problem& problem, Dice& dice);

  /// Adds the pods to the nodes, and returns whether all then fit. If not, the nodes are of no further use.
  bool repack(std::span<PackedNode> nodes, std::vector<std::uint32_t> pods);
  /// How many places it has weighed for a pod, in all.
  [[nodiscard]] std::size_t steps() const { return steps_; }

 private:
  /// Of the node, if one pod came and another went. It is in pods of the mean size.
  [[nodiscard]] double overflow(const PackedNode& node, const Amounts& coming, const Amounts& going) const;
  bool insert(std::span<PackedNode> nodes, std::uint32_t pod);
  /// Returns whether it has changed anything.
  bool try_move(std::span<PackedNode> nodes, std::size_t from);

  const Problem& problem_;
  Dice& dice_;
  Amounts weights_;
  Amounts nothing_;
  std::vector<double> overflows_;  ///< By node.
  std::size_t steps_ = 0;
};

}  // namespace berth::cost
