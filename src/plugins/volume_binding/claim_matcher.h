#pragma once

#include <string>
#include <vector>

#include "base/slot_cache.h"
#include "framework/plugin.h"
#include "plugins/volume_binding/suitable_volumes.h"

namespace berth::plugins {

/// Decides, for many nodes at once, how a pod's unbound claims would get their volumes on each.
class ClaimMatcher {
 public:
  /// A claim that fails on some nodes. On each node, only the first that fails is named.
  struct Failure {
    const api::PersistentVolumeClaim* claim;
    bool lacks_space;  ///< Otherwise there is no volume for it, and none can be made.
    NodeSet nodes;
  };

  struct Match {
    const api::PersistentVolumeClaim* claim;
    const api::PersistentVolume* volume;  ///< Null if one is to be provisioned.
  };

  struct Outcome {
    std::vector<Failure> failures;
    std::vector<Match> matches;  ///< All that hold on some node; for one node, exactly its own.
  };

  /// `claims` are all of classes that wait for their first consumer, in the pod's order.
  Outcome match(const ClusterState& cluster, std::vector<const api::PersistentVolumeClaim*> claims, NodeSet nodes);
  /// The failures of match(), which for one claim takes no search.
  std::vector<Failure> failures(const ClusterState& cluster, std::vector<const api::PersistentVolumeClaim*> claims,
                                NodeSet nodes);

 private:
  using Words = std::vector<NodeWord>;

  const SuitableVolumes& suitable_for(const ClusterState& cluster, const api::ClaimSpec& wanted);
  const Words& reach_of(const ClusterState& cluster, const api::PersistentVolume& volume);
  /// Returns the nodes that are left without a volume. `taken` has, for each volume, the nodes where an earlier claim
  /// has it.
  NodeSet match_existing(const ClusterState& cluster, const api::PersistentVolumeClaim& claim, NodeSet nodes,
                         std::map<const api::PersistentVolume*, Words>* taken, Outcome& outcome);
  const NodeSet& nodes_with_space(const ClusterState& cluster, const std::string& class_name, std::int64_t size);
  void provision(const ClusterState& cluster, const api::PersistentVolumeClaim& claim, NodeSet needing,
                 NodeSet& undecided, Outcome& outcome);

  SlotCache<Shared<api::VolumeAffinity>, Words> reach_{32768};
  SlotCache<std::pair<std::string, std::int64_t>, NodeSet> space_{64};
  SlotCache<std::string, SuitableVolumes> suitable_{64};
};

}  // namespace berth::plugins
