#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/node_set.h"
#include "state/pod_shape.h"

namespace berth {

/// A pod for which room is being made on a node.
struct NominatedPod {
  NodeId node;
  PodId pod;
  const PodShape* shape;
};

/// All of them in one array, since every cycle walks it. Spans hold until the next change.
class PodNominator {
 public:
  /// By node, then by pod.
  [[nodiscard]] std::span<const NominatedPod> all() const { return entries_; }
  [[nodiscard]] bool any_on(NodeId node) const { return index(node) < nodes_.capacity() && nodes_.contains(node); }
  [[nodiscard]] std::span<const NominatedPod> on(NodeId node) const {
    return any_on(node)
               ? std::span<const NominatedPod>(std::ranges::equal_range(entries_, node, {}, &NominatedPod::node))
               : std::span<const NominatedPod>();
  }
  /// The same pods, in a list that outlasts changes.
  [[nodiscard]] std::vector<PodId> pods_on(NodeId node) const {
    std::vector<PodId> pods(on(node).size());
    std::ranges::transform(on(node), pods.begin(), &NominatedPod::pod);
    return pods;
  }

  void add(const NominatedPod& nominated_pod) {
    entries_.insert(position_of(nominated_pod.node, nominated_pod.pod), nominated_pod);
    nodes_.grow(
        std::max(nodes_.capacity(), ((index(nominated_pod.node) / NodeSet::word_size) + 1) * NodeSet::word_size));
    nodes_.insert(nominated_pod.node);
  }
  /// Requires that it is there.
  void remove(NodeId node, PodId pod) {
    entries_.erase(position_of(node, pod));
    nodes_.set(node, !on(node).empty());
  }

 private:
  std::vector<NominatedPod>::iterator position_of(NodeId node, PodId pod) {
    return std::ranges::lower_bound(entries_, std::pair(node, pod), {},
                                    [](const NominatedPod& entry) { return std::pair(entry.node, entry.pod); });
  }

  std::vector<NominatedPod> entries_;
  NodeSet nodes_;
};

}  // namespace berth
