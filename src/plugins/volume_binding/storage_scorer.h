#pragma once

#include "framework/allocation_scorer.h"
#include "plugins/volume_binding/claim_matcher.h"

namespace berth::plugins {

/// Scores nodes by how much of the volumes that a pod would get there, or of the room to make them, its claims fill.
class StorageScorer {
 public:
  explicit StorageScorer(const UtilizationCurve& curve) : curve_(curve) {}

  static UtilizationCurve emptiest_first();

  /// `claims` are those of the pod that wait for their first consumer.
  Scores score(const ClusterState& cluster, const std::vector<const api::PersistentVolumeClaim*>& claims,
               const NodeSet& feasible);

 private:
  [[nodiscard]] std::uint8_t score_on(const ClusterState& cluster, NodeId node,
                                      const std::vector<ClaimMatcher::Match>& matches) const;

  UtilizationCurve curve_;
  ClaimMatcher matcher_;
  std::vector<std::uint8_t> scores_;
};

}  // namespace berth::plugins
