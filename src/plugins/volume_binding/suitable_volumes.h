#pragma once

#include <absl/container/flat_hash_map.h>

#include <set>

#include "state/cluster_state.h"

namespace berth::plugins {

/// The free volumes that suit one claim spec, by node. It follows the volumes that have changed, so that a cluster of
/// many local volumes is not searched for each pod.
class SuitableVolumes {
 public:
  /// Call before the others. `is_new` says that it was last used for another spec, or that the nodes have changed.
  void update(const ClusterState& cluster, const api::ClaimSpec& wanted, bool is_new);

  /// The nodes that reach any.
  [[nodiscard]] const NodeSet& served() const { return served_; }
  /// The smallest first. It has at least the `most` smallest, and may lack the others.
  [[nodiscard]] std::vector<const api::PersistentVolume*> on(const Storage& storage, NodeId node,
                                                             std::size_t most) const;

 private:
  using Key = Storage::FreeVolumes::key_type;

  /// The volumes of one affinity.
  struct Group {
    std::vector<NodeId> reach;
    std::set<Key> volumes;
  };

  void add(const ClusterState& cluster, const api::PersistentVolume& volume);
  void remove(const std::string& name);

  std::vector<Group> groups_;
  absl::flat_hash_map<Shared<api::VolumeAffinity>, std::size_t> by_affinity_;
  absl::flat_hash_map<std::string, std::pair<std::size_t, api::Quantity>> by_name_;  ///< Its group and its size.
  std::vector<std::vector<std::size_t>> by_node_;
  NodeSet served_;
  std::uint64_t version_ = 0;
};

/// A free volume is matched by its affinity as written, even on nodes where its plugin is migrated.
NodeSet nodes_that_reach(const ClusterState& cluster, const api::PersistentVolume& volume);

}  // namespace berth::plugins
