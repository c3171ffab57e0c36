#pragma once

#include <span>
#include <vector>

#include "base/kernels.h"
#include "base/slot_cache.h"
#include "framework/profile.h"

namespace berth {

struct Scored {
  const Enabled<ScorePlugin>* scorer;
  Scores scores;
};

/// Finds one of the nodes with the highest total score, without adding up every node's.
///
/// It remembers the highest sum of the columns in each word of nodes, and works that out again only where nodes have
/// changed. The classes are tried from the best down, for as long as they could win. In each it takes the first word,
/// from a seeded start, that has the highest sum. What it remembers never changes which node that is.
class NodeSearch {
 public:
  /// Whether all columns have editions.
  [[nodiscard]] static bool can_bound(std::span<const Scored> scored);

  NodeId find(const CycleState& cycle, std::span<const Scored> scored, const NodeSet& feasible);

 private:
  struct Tops {
    std::uint64_t seen = 0;
    std::vector<kernels::WordTop> by_word;
  };

  /// A scorer that gives classes.
  struct Stage {
    std::span<const ScoreClass> classes;
    std::int32_t weight = 0;
    std::int32_t most_after = 0;  ///< What the later stages and the columns can add.
  };

  std::span<kernels::WordTop> recall_tops(const ResourceTable& table, std::size_t words);
  /// `sum` is what the earlier stages give all these nodes.
  void descend(std::size_t stage, const NodeSet& nodes, std::int32_t sum);

  std::vector<kernels::WeightedScores> columns_;
  std::vector<std::pair<Edition, std::int32_t>> editions_;
  SlotCache<decltype(editions_), Tops> kept_{1024};
  Tops single_use_;
  std::vector<Stage> stages_;
  std::vector<NodeSet> narrowed_;  ///< By stage.

  std::span<const kernels::WordTop> tops_;
  std::int32_t ceiling_ = 0;  ///< Of the columns.
  std::size_t start_ = 0;
  kernels::Leaders leaders_;
};

}  // namespace berth
