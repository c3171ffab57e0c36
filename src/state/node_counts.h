#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "base/ids.h"

namespace berth {

/// Pods on one node. Spread counts only the live ones; affinity counts both.
struct NodeCount {
  NodeId node{};
  std::int32_t live = 0;
  std::int32_t terminating = 0;

  [[nodiscard]] std::int32_t all() const { return live + terminating; }
};

/// How many pods of some kind are on each node that has any, in node order.
class NodeCounts {
 public:
  /// `change` is negative for pods that leave.
  void add(const NodeCount& change) {
    const auto entry = std::ranges::lower_bound(entries_, change.node, {}, &NodeCount::node);
    if (entry == entries_.end() || entry->node != change.node) {
      entries_.insert(entry, change);
      return;
    }
    entry->live += change.live;
    entry->terminating += change.terminating;
    if (entry->all() == 0) {
      entries_.erase(entry);
    }
  }

  [[nodiscard]] NodeCount on(NodeId node) const {
    const auto entry = std::ranges::lower_bound(entries_, node, {}, &NodeCount::node);
    return entry != entries_.end() && entry->node == node ? *entry : NodeCount{.node = node};
  }

  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }

 private:
  std::vector<NodeCount> entries_;
};

}  // namespace berth
