#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

#include "base/node_set.h"

namespace berth {

/// Names the content of a column of scores. Two of one edition differ only in the blocks that the ResourceTable has
/// logged as changed, so what is known of the other blocks still holds.
enum class Edition : std::uint64_t {  // NOLINT(performance-enum-size): most of its values have no name.
  none,                               ///< The scorer makes no such promise, and every node is visited for each pod.
  single_use,                         ///< It does as a rule, but is not keeping this column.
};

inline Edition new_edition() {
  static std::atomic<std::uint64_t> last = index(Edition::single_use);
  return static_cast<Edition>(++last);
}

/// Nodes that score alike.
struct ScoreClass {
  std::uint8_t score;
  const NodeSet* nodes;
};

/// Normalised scores, from 0 to 100, in one of three forms. With none, the plugin has nothing to say about the pod.
/// They are valid until the plugin's next call.
struct Scores {
  std::span<const std::uint8_t> by_node;  ///< Meaningful for feasible nodes.
  Edition edition = Edition::none;        ///< Of `by_node`.
  std::span<const ScoreClass> classes;    ///< The highest first. Each feasible node is in one, and no other node is.
  std::optional<std::uint8_t> uniform;    ///< The same for all, which costs nothing to add up.

  /// For a feasible node.
  [[nodiscard]] std::optional<std::uint8_t> on(NodeId node) const {
    if (!classes.empty()) {
      return std::ranges::find_if(classes, [&](const ScoreClass& one) { return one.nodes->contains(node); })->score;
    }
    return by_node.empty() ? uniform : by_node[index(node)];
  }
};

}  // namespace berth
