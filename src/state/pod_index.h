#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <memory>
#include <string>
#include <vector>

#include "api/pod.h"
#include "base/string_map.h"
#include "state/listers.h"
#include "state/pod_shape.h"
#include "state/selector_counts.h"

namespace berth {

/// The shapes of all pods, and a SelectorCounts for each Selection in use, each linked to the other.
///
/// A new shape must find the selector counts that select it, and a new selector count its shapes, without looking at
/// all of them. So each selector count is filed under an anchor: the rarest label, or the namespace, that it insists
/// on. Shapes are filed by the same, but only under the keys that some selection has named.
class PodIndex {
 public:
  PodIndex(const api::Features& features, const Listers& listers, ResourceTable& resources)
      : features_(features), listers_(listers), resources_(resources) {}

  /// The pod's shape, which lives until each acquire has had its release.
  PodShape& acquire(const api::Pod& pod);
  void release(PodShape& shape);

  /// Records pods of this shape coming to a node, or leaving it.
  static void count(PodShape& shape, const NodeCount& change);

  /// The selector count is kept up to date for as long as someone holds it.
  std::shared_ptr<SelectorCounts> selector_counts(const Selection& selection);

  /// Call when a namespace's labels have changed.
  void reselect_namespaces();

  [[nodiscard]] std::size_t shape_count() const { return shapes_.size(); }
  [[nodiscard]] std::size_t selector_counts_count() const { return all_selector_counts_.size(); }
  /// Those of the pods that are selected, whether or not they have a node, in no particular order.
  [[nodiscard]] std::vector<const PodShape*> shapes_in(const SelectorCounts& selector_counts) const;

 private:
  struct ShapeKey {
    std::string_view namespace_name;
    const Shared<api::Labels>* labels;
    const Shared<api::Owner>* owner;
    const Shared<api::PodSpec>* spec;

    bool operator==(const ShapeKey& other) const;

    template <typename H>
    friend H AbslHashValue(H state, const ShapeKey& key) {
      return H::combine(std::move(state), key.namespace_name, *key.labels, *key.owner, *key.spec);
    }
  };

  struct Posting {
    absl::flat_hash_set<PodShape*> shapes;
    std::vector<SelectorCounts*> all_selector_counts;
  };
  using Postings = StringMap<Posting>;  ///< By the label's value, or by namespace.

  /// Where a selector count is filed. With no postings it is in `unanchored_`; with no values it can select nothing.
  struct Anchor {
    Postings* postings = nullptr;
    std::vector<std::string> values;
  };

  struct Entry {
    std::shared_ptr<SelectorCounts> selector_counts;
    Anchor anchor;
  };

  static ShapeKey key_of(const PodShape& shape);
  [[nodiscard]] bool selects(const Selection& selection, const PodShape& shape) const;
  void link_if_selected(SelectorCounts& selector_counts, PodShape& shape) const;
  void hold_terms(PodShape& shape);
  Postings& postings_for(const std::string& key);
  Anchor choose_anchor(const Selection& selection);
  template <typename Visit>
  void for_each_filing(const PodShape& shape, Visit visit);
  template <typename Visit>
  void for_each_candidate(const Anchor& anchor, Visit visit) const;
  void unlink(const Entry& entry);
  void sweep();

  const api::Features& features_;
  const Listers& listers_;
  ResourceTable& resources_;
  absl::flat_hash_map<ShapeKey, std::unique_ptr<PodShape>> shapes_;
  absl::flat_hash_map<Selection, Entry> all_selector_counts_;
  StringMap<Postings> by_label_;
  Postings by_namespace_;
  std::vector<SelectorCounts*> unanchored_;
  std::uint64_t next_serial_ = 1;
  static constexpr std::size_t first_sweep = 256;
  std::size_t sweep_at_ = first_sweep;
};

}  // namespace berth
