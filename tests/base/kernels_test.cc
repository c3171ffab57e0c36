#include "base/kernels.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "plugins/balanced_allocation/balance_kernel.h"
#include "plugins/node_resources_fit/strategy.h"

namespace berth {
namespace {

constexpr std::size_t capacity = 320;

/// Each test runs on every instruction set that this processor has, against a loop over single nodes.
class Kernels : public testing::TestWithParam<std::int64_t> {
 protected:
  void SetUp() override {
    hwy::SetSupportedTargetsForTest(GetParam());
    table.grow(capacity);
  }
  void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

  std::int64_t below(std::int64_t bound) {
    return static_cast<std::int64_t>(random() % static_cast<std::uint64_t>(bound));
  }

  NodeSet some_nodes(std::int64_t percent) {
    NodeSet nodes(capacity);
    for (const NodeId node : all) {
      nodes.set(node, below(100) < percent);
    }
    return nodes;
  }

  /// Nodes up to the largest size for which doubles are exact, some empty, some overfull, some without a resource.
  std::vector<Allocation> some_allocations(std::size_t count) {
    for (const NodeId node : all) {
      const bool is_round = below(8) == 0;  // On the edge of a whole percentage, where an estimate will not do.
      api::ResourceList sizes;
      for (std::size_t i = 0; i < count; ++i) {
        const std::int64_t size = below(5) == 0 ? 0 : below(std::int64_t{1} << (4 + below(43)));
        sizes["a.io/" + std::to_string(i)] = api::Quantity::from_units(size);
        const ResourceId id = table.intern("a.io/" + std::to_string(i));
        table.add_requested(node, id,
                            (size * below(110) / 100) + (is_round ? 0 : below(1 + (size / 100))) -
                                saturate(table[id].requested[index(node)]));
      }
      table.set_allocatable(node, sizes);
    }
    std::vector<Allocation> allocations;
    for (std::size_t i = 0; i < count; ++i) {
      const ResourceColumns& columns = table[table.intern("a.io/" + std::to_string(i))];
      allocations.push_back({.columns = &columns, .added = below(3), .weight = 1 + below(100)});
    }
    return allocations;
  }

  std::mt19937_64 random{static_cast<std::uint64_t>(GetParam())};
  NodeSet all = [] {
    NodeSet nodes(capacity);
    std::ranges::fill(nodes.words(), ~std::uint64_t{0});
    return nodes;
  }();
  ResourceTable table;
  std::vector<std::uint8_t> scores = std::vector<std::uint8_t>(capacity);
};

TEST_P(Kernels, CountAndFindMembers) {
  const NodeSet nodes = some_nodes(30);
  std::size_t rank = 0;
  for (const NodeId node : nodes) {
    EXPECT_EQ(nodes.nth(rank++), node);
  }
  EXPECT_EQ(nodes.count(), rank);
}

TEST_P(Kernels, SelectAtLeastTouchesOnlyItsBlocks) {
  std::vector<std::int64_t> column(capacity);
  std::ranges::generate(column, [&] { return below(7) - 3; });
  const NodeSet before = some_nodes(50);
  NodeSet after = before;
  kernels::select_at_least(column, 1, std::vector<std::uint32_t>{39, 2}, after);
  for (const NodeId node : all) {
    const bool refreshed = index(node) / 8 == 2 || index(node) / 8 == 39;
    EXPECT_EQ(after.contains(node), refreshed ? column[index(node)] >= 1 : before.contains(node));
  }
}

TEST_P(Kernels, SelectAtLeastSkipsBlocksByTheirLeast) {
  std::vector<std::int64_t> column(capacity);
  std::ranges::generate(column, [&] { return below(30); });
  std::vector<std::int64_t> least;
  std::vector<std::uint32_t> blocks;
  for (std::uint32_t block = 0; block < capacity / 8; ++block) {
    least.push_back(std::ranges::min(std::span(column).subspan(std::size_t{block} * 8, 8)));
    blocks.push_back(block);
  }
  NodeSet selected = some_nodes(50);
  kernels::select_at_least(column, 2, blocks, selected, least);
  for (const NodeId node : all) {
    EXPECT_EQ(selected.contains(node), column[index(node)] >= 2);
  }
}

TEST_P(Kernels, SelectBestDropsWhatALaterNodeBeats) {
  std::ranges::generate(scores, [rank = 0]() mutable { return rank++ / 4; });
  NodeSet nodes = all;
  nodes.erase(static_cast<NodeId>(capacity - 1));
  NodeSet best = all;
  kernels::select_best(std::array{kernels::WeightedScores{scores.data(), 2}}, nodes, best);
  EXPECT_EQ(best.count(), 3U);
  EXPECT_EQ(index(*best.begin()), capacity - 4);
  kernels::select_best({}, nodes, best);
  EXPECT_EQ(best, nodes);
}

TEST_P(Kernels, SelectByRelationAndFill) {
  std::vector<double> column(capacity);
  std::ranges::generate(column, [&] { return below(5) == 0 ? std::nan("") : static_cast<double>(below(3)); });
  for (std::size_t relation = 0; relation < 5; ++relation) {
    NodeSet selected;
    kernels::select_where(column, static_cast<kernels::Relation>(relation), 1, selected);
    std::ranges::fill(scores, 7);
    kernels::fill_where(selected, 100, scores);
    kernels::fill_where(std::array{NodeWord{.position = 1, .bits = std::uint64_t{1} << 40U}}, 9, scores);
    for (const NodeId node : all) {
      const double value = column[index(node)];
      const std::array holds{value < 1, value <= 1, value == 1, value >= 1, value > 1};
      const int filled = holds[relation] ? 100 : 7;
      ASSERT_EQ(scores[index(node)], index(node) == 104 ? 9 : filled);
    }
  }
}

TEST_P(Kernels, AddRangeAndRescale) {
  const NodeSet few = some_nodes(5);
  const NodeSet many = some_nodes(70);
  std::vector<double> column(capacity, 1);
  kernels::add_where(few, 5.5, column);
  kernels::add_where(many, 2, column);
  EXPECT_EQ(kernels::range_of(column, many - few).min, 3);
  EXPECT_EQ(kernels::range_of(column, many - few).max, 3);
  EXPECT_EQ(kernels::range_of(column, all).max, 8.5);
  kernels::rescale(column, {.slope = 100, .divisor = 9, .reversed = true}, scores);
  for (const NodeId node : all) {
    const int raw = 1 + (few.contains(node) ? 6 : 0) + (many.contains(node) ? 2 : 0);
    EXPECT_EQ(scores[index(node)], 100 - (100 * raw / 9));
  }
}

TEST_P(Kernels, SelectBestFindsEveryTie) {
  std::vector<std::uint8_t> other(capacity);
  std::ranges::generate(scores, [&] { return 97 + below(4); });
  std::ranges::generate(other, [&] { return below(4); });
  const NodeSet nodes = some_nodes(60);
  for (const std::int32_t weight : {4, 10'000'000}) {
    NodeSet best;
    kernels::select_best(std::vector<kernels::WeightedScores>{{scores.data(), weight}, {other.data(), 1}}, nodes, best);
    EXPECT_GT(best.count(), 1U);
    for (const NodeId node : all) {
      EXPECT_EQ(best.contains(node), nodes.contains(node) && scores[index(node)] == 100 && other[index(node)] == 3);
    }
  }
}

TEST_P(Kernels, StrategiesAgreeWithIntegerArithmetic) {
  using enum plugins::Strategy::Type;
  for (const auto type : {least_allocated, most_allocated, requested_to_capacity_ratio}) {
    plugins::Strategy strategy{.type = type};
    std::ranges::generate(strategy.curve, [&] { return below(3) * below(51); });
    for (const std::size_t count : {0U, 1U, 2U, 2U, 2U, 2U, 3U, 4U}) {
      const std::vector<Allocation> allocations = some_allocations(count);
      kernels::score_allocations(strategy, allocations, table.all_blocks(), scores);
      for (const NodeId node : all) {
        ASSERT_EQ(scores[index(node)], strategy.score(allocations, node));
      }
    }
  }
}

int balance_of(std::span<const Allocation> allocations, NodeId node) {
  std::vector<double> shares;
  for (const Allocation& a : allocations) {
    if (const std::int64_t size = a.columns->allocatable[index(node)]; size > 0) {
      shares.push_back(
          std::min(1.0, static_cast<double>(a.columns->requested[index(node)] + a.added) / static_cast<double>(size)));
    }
  }
  double deviation = shares.size() == 2 ? std::abs((shares[0] - shares[1]) / 2) : 0;
  if (const auto count = static_cast<double>(shares.size()); count > 2) {
    const double mean = std::accumulate(shares.begin(), shares.end(), 0.0) / count;
    deviation =
        std::sqrt(std::accumulate(shares.begin(), shares.end(), 0.0,
                                  [&](double sum, double share) { return sum + ((share - mean) * (share - mean)); }) /
                  count);
  }
  return static_cast<int>((1 - deviation) * 100);
}

TEST_P(Kernels, BalanceAgreesWithTheFormula) {
  for (const std::size_t count : {1U, 2U, 2U, 2U, 2U, 3U, 4U, 5U}) {
    const std::vector<Allocation> allocations = some_allocations(count);
    kernels::score_balance(allocations, table.all_blocks(), scores);
    for (const NodeId node : all) {
      ASSERT_EQ(scores[index(node)], balance_of(allocations, node));
    }
  }
}

INSTANTIATE_TEST_SUITE_P(EveryTarget, Kernels, testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto& target) { return hwy::TargetName(target.param); });

}  // namespace
}  // namespace berth
