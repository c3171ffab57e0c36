#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/node_set.h"
#include "cluster/pod_shape.h"

namespace berth {

/// A pod for which room is being made on a node.
struct Nominee {
  NodeId node;
  PodId pod;
  const PodShape* shape;
};

/// All of them in one array, since every cycle walks it. Spans hold until the next change.
class Nominees {
 public:
  /// By node, then by pod.
  [[nodiscard]] std::span<const Nominee> all() const { return entries_; }
  [[nodiscard]] bool any_on(NodeId node) const { return index(node) < nodes_.capacity() && nodes_.contains(node); }
  [[nodiscard]] std::span<const Nominee> on(NodeId node) const {
    return any_on(node) ? std::span<const Nominee>(std::ranges::equal_range(entries_, node, {}, &Nominee::node))
                        : std::span<const Nominee>();
  }
  /// The same pods, in a list that outlasts changes.
  [[nodiscard]] std::vector<PodId> pods_on(NodeId node) const {
    std::vector<PodId> pods(on(node).size());
    std::ranges::transform(on(node), pods.begin(), &Nominee::pod);
    return pods;
  }

  void add(const Nominee& nominee) {
    entries_.insert(position_of(nominee.node, nominee.pod), nominee);
    nodes_.grow(std::max(nodes_.capacity(), ((index(nominee.node) / NodeSet::word_size) + 1) * NodeSet::word_size));
    nodes_.insert(nominee.node);
  }
  /// Requires that it is there.
  void remove(NodeId node, PodId pod) {
    entries_.erase(position_of(node, pod));
    nodes_.set(node, !on(node).empty());
  }

 private:
  std::vector<Nominee>::iterator position_of(NodeId node, PodId pod) {
    return std::ranges::lower_bound(entries_, std::pair(node, pod), {},
                                    [](const Nominee& entry) { return std::pair(entry.node, entry.pod); });
  }

  std::vector<Nominee> entries_;
  NodeSet nodes_;
};

}  // namespace berth
