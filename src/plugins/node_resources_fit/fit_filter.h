#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/slot_cache.h"
#include "framework/filter_plugin.h"

namespace berth::plugins {

/// One test for each resource that the pod asks for. The nodes with room for an amount are cached by that amount.
class FitFilter : public FilterPlugin, public EnqueueExtensions, public PreFilterExtensions, public RefusalFacts {
 public:
  /// Extended resources that something else accounts for, by full name and by domain.
  struct Ignored {
    std::vector<std::string> resources;
    std::vector<std::string> groups;
  };

  explicit FitFilter(Ignored ignored) : ignored_(std::move(ignored)) {}

  void filter(const CycleState& cycle, FilterResults& results) override;
  [[nodiscard]] std::string reason(const CycleState& cycle, std::size_t tag) const override;
  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t tag, NodeId node) const override;
  [[nodiscard]] std::int64_t miss(const CycleState& cycle, std::size_t tag, NodeId node) const override;
  [[nodiscard]] std::optional<ResourceId> resource_of(std::size_t tag) const override { return needs_[tag].resource; }
  [[nodiscard]] EventSet events_to_register() const override { return {cluster_event::pod_left}; }
  [[nodiscard]] bool queueing_hint(const ClusterState& cluster, const PodShape& refused,
                                   const NodeChange& change) const override;
  void drop_unresolvable(const CycleState& cycle, std::size_t tag, NodeSet& nodes) const override;

  void focus(const CycleState& cycle, NodeId node) override;
  void adjust(const CycleState& cycle, const PodAdjustment& change) override;
  [[nodiscard]] bool passes(std::size_t tag) const override { return needs_[tag].spare >= 0 || needs_[tag].is_moot; }

 private:
  struct Need {
    ResourceId resource;
    std::int64_t amount;
    const ResourceColumns* columns;
    bool is_provided;      ///< By another plugin, on the nodes that have none.
    bool is_moot = false;  ///< The node in focus is one of those.
    Wide spare = 0;        ///< On the node in focus, once the pod is there.
  };

  struct Room {
    std::uint64_t seen = 0;
    NodeSet nodes;
  };

  using Rooms = SlotCache<std::pair<ResourceId, std::int64_t>, Room>;

  /// The nodes that have the amount in this column, of which `cache` must always be given the same kind.
  static const NodeSet& at_least(Rooms& cache, const ClusterState& cluster, const Need& need,
                                 std::span<const std::int64_t> column, std::span<const std::int64_t> least);
  /// The nodes that have none of the resource allocatable.
  [[nodiscard]] NodeSet lacking(const ClusterState& cluster, Need need) const;
  [[nodiscard]] bool is_ignored(std::string_view name) const;

  Ignored ignored_;
  std::vector<Need> needs_;
  Rooms rooms_{1024};
  mutable Rooms sizes_{256};
};

}  // namespace berth::plugins
