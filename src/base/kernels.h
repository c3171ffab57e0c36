#pragma once

#include <cstdint>
#include <span>

#include "base/node_set.h"

/// Loops over columns, which hold one value a node. Each runs on the widest vector instructions that the processor
/// has, and all give the same bits. A column's length is the capacity of the sets that go with it.
namespace berth::kernels {

/// Cached columns are refreshed in blocks of this many nodes. Block `b` starts at node `b * block_size`.
inline constexpr std::size_t block_size = 8;
using Blocks = std::span<const std::uint32_t>;

/// For work that has no kernel: calls `visit` with the index of each node in the blocks.
template <typename Visit>
void for_each_slot(Blocks blocks, const Visit& visit) {
  for (const std::uint32_t block : blocks) {
    for (std::size_t slot = block * block_size; slot < (block + 1) * block_size; ++slot) {
      visit(slot);
    }
  }
}

using Words = std::span<const std::uint64_t>;

enum class Combination : std::uint8_t { both, either, only_first };

void combine(std::span<std::uint64_t> words, Combination combination, Words other);
/// Whether combining them would leave any bit.
bool any_in(Words words, Combination combination, Words other);

struct Split {
  bool has_moved;
  bool has_left;
};

/// Moves the bits that are also in `by` out of `words`, and makes `moved` those.
Split split(std::span<std::uint64_t> words, Words by, std::span<std::uint64_t> moved);

std::size_t count_bits(std::span<const std::uint64_t> words);
/// The position of the set bit that has `rank` set bits before it.
std::size_t find_bit(std::span<const std::uint64_t> words, std::size_t rank);

/// Within `blocks`, makes `out` the nodes whose value is at least `threshold`.
/// `least`, if it is given, has each block's lowest value, and spares reading the blocks that pass whole.
void select_at_least(std::span<const std::int64_t> column, std::int64_t threshold, Blocks blocks, NodeSet& out,
                     std::span<const std::int64_t> least = {});

enum class Relation : std::uint8_t { less, at_most, equal, at_least, greater };

/// Makes `out` the nodes whose value stands in this relation to `bound`. A NaN stands in none.
void select_where(std::span<const double> column, Relation relation, double bound, NodeSet& out);

void fill_where(const NodeSet& nodes, std::uint8_t value, std::span<std::uint8_t> column);
void fill_where(SparseNodes nodes, std::uint8_t value, std::span<std::uint8_t> column);

void add_where(const NodeSet& nodes, double value, std::span<double> column);
void add_where(SparseNodes nodes, double value, std::span<double> column);

struct Range {
  double min;
  double max;
};

/// The extremes among `nodes`; infinite and inverted if there are none.
Range range_of(std::span<const double> column, const NodeSet& nodes);

/// `factor * ((slope * x + offset) / divisor)`, truncated, where x is the raw score rounded to a whole number.
/// Each of kube-scheduler's normalisations is a case of this, with its order of operations kept.
struct Scale {
  double slope = 1;
  double offset = 0;
  double divisor = 1;
  double factor = 1;
  bool reversed = false;  ///< The result is taken from 100.
};

void rescale(std::span<const double> column, const Scale& scale, std::span<std::uint8_t> out);

struct WeightedScores {
  const std::uint8_t* scores;
  std::int32_t weight;
};

/// Makes `best` those of `nodes` whose weighted sum is the highest.
void select_best(std::span<const WeightedScores> columns, const NodeSet& nodes, NodeSet& best);

/// The highest weighted sum among some nodes of one word, which bounds that of any fewer.
struct WordTop {
  std::uint64_t among = 0;
  std::uint64_t best = 0;
  std::int32_t sum = 0;
};

/// Works out again the tops that were not among all of `nodes`. Returns a sum that none of those exceeds.
std::int32_t update_tops(std::span<const WeightedScores> columns, const NodeSet& nodes, std::span<WordTop> tops);

struct Leaders {
  std::int32_t sum = -1;
  NodeWord nodes{};
};

/// Goes round from the word `start`, and gives the first with the highest sum among `nodes`, if that is above `floor`.
/// Otherwise its bits are none. The tops must be among all these nodes, and no sum is above `ceiling`.
Leaders find_leaders(std::span<const WeightedScores> columns, const NodeSet& nodes, std::span<const WordTop> tops,
                     std::size_t start, std::int32_t floor, std::int32_t ceiling);

}  // namespace berth::kernels
