#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "base/ids.h"

namespace berth {

class DomainLevels;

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
  NodeCounts() = default;
  ~NodeCounts() = default;
  NodeCounts(const NodeCounts& other) : entries_(other.entries_) {}
  NodeCounts(NodeCounts&&) = default;
  NodeCounts& operator=(const NodeCounts& other) { return *this = NodeCounts(other); }
  NodeCounts& operator=(NodeCounts&&) = default;

  /// `change` is negative for pods that leave.
  void add(const NodeCount& change);

  [[nodiscard]] NodeCount on(NodeId node) const {
    const auto entry = std::ranges::lower_bound(entries_, node, {}, &NodeCount::node);
    return entry != entries_.end() && entry->node == node ? *entry : NodeCount{.node = node};
  }

  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }

  /// They are told of each change, and dropped once a node has changed. The one that was used last is first.
  [[nodiscard]] std::vector<std::shared_ptr<DomainLevels>>& followers() const { return followers_; }

 private:
  std::vector<NodeCount> entries_;
  mutable std::vector<std::shared_ptr<DomainLevels>> followers_;
};

}  // namespace berth
