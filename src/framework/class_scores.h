#pragma once

#include <vector>

#include "framework/normaliser.h"
#include "state/domain_levels.h"

namespace berth {

/// A scorer's scratch space, for raw scores that are sums over the levels of domains. The nodes are kept in classes
/// that score alike, so that none is visited. Where the classes get too many, it goes on with a column.
class ClassScores {
 public:
  /// What the pods in its domain add to a node's raw score: `per_pod * pods + base`.
  struct Rate {
    double per_pod;
    double base = 0;  ///< A node without the label does not get it.
  };

  /// All these nodes start at zero. The set must not be empty, and must last until rescale().
  void start(const NodeSet& nodes);
  void add(const DomainLevels& counts, Rate rate);
  [[nodiscard]] kernels::Range range() const;
  /// The nodes of `feasible` that were not started with score zero.
  Scores rescale(const kernels::Scale& scale, const NodeSet& feasible);

 private:
  struct Class {
    double raw = 0;
    NodeSet nodes;
  };

  static constexpr std::size_t most_classes = 32;

  /// Moves those of the class's nodes that are in `by` to a class that scores `value` more. Says whether any are left.
  bool raise(std::size_t position, const NodeSet& by, double value);
  void add_to_column(const DomainLevels& counts, Rate rate);

  const NodeSet* nodes_ = nullptr;
  std::vector<Class> classes_;  ///< Those past `count_` are kept for their buffers.
  std::size_t count_ = 0;
  std::vector<double> raws_;
  std::vector<std::uint8_t> scaled_;
  std::vector<ScoreClass> ranked_;
  Normaliser normaliser_;
  std::span<double> column_;  ///< Empty while there are classes.
  NodeSet rest_;
};

}  // namespace berth
