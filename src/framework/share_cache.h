#pragma once

#include <cstdint>
#include <vector>

#include "base/slot_cache.h"
#include "framework/normaliser.h"

namespace berth {

/// For a scorer whose raw scores depend only on one part of the pod and on the nodes' labels and taints, and are
/// normalised as a share of the highest among the feasible nodes. The result stands for as long as that highest does.
template <typename Key>
class ShareCache {
 public:
  /// With `reversed`, less is better.
  explicit ShareCache(bool reversed) : reversed_(reversed) {}

  /// `add_raw` is given a column of zeros to add the raw scores to.
  template <typename AddRaw>
  Scores score(const Key& key, const NodeTable& nodes, const NodeSet& feasible, AddRaw add_raw) {
    auto [entry, hit] = cache_.lookup(key, nodes.version());
    if (!hit || !entry.highest.intersects(feasible) || entry.higher.intersects(feasible)) {
      const std::span<double> raw = normaliser_.start(feasible.capacity());
      add_raw(raw);
      rebuild(raw, nodes.present(), normaliser_.range(feasible).max, entry);
    }
    return entry.scores.empty() ? Scores{.uniform = reversed_ ? top_score : 0}
                                : Scores{.by_node = entry.scores, .edition = entry.edition};
  }

 private:
  struct Entry {
    NodeSet highest;  ///< The nodes whose raw score is the one that the others are a share of.
    NodeSet higher;
    std::vector<std::uint8_t> scores;  ///< Empty if that raw score is zero.
    Edition edition{};
  };

  void rebuild(std::span<const double> raw, const NodeSet& present, double highest, Entry& entry) {
    entry.highest.reset(raw.size());
    entry.higher.reset(raw.size());
    for (const NodeId node : present) {
      if (raw[index(node)] >= highest) {
        (raw[index(node)] > highest ? entry.higher : entry.highest).insert(node);
      }
    }
    entry.scores.clear();
    entry.edition = new_edition();
    if (highest != 0) {
      const auto scaled = normaliser_.rescale({.slope = top_score, .divisor = highest, .reversed = reversed_});
      entry.scores.assign(scaled.begin(), scaled.end());
    }
  }

  bool reversed_;
  SlotCache<Key, Entry> cache_{512};
  Normaliser normaliser_;
};

}  // namespace berth
