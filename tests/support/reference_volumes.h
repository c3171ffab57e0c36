#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "support/reference_nodes.h"

namespace berth::test::reference {

/// What a scheduler must write for a pod's unbound claims, which are named by their keys.
struct ClaimPlan {
  std::map<std::string, std::string> volumes;  ///< The free volume that each claim gets.
  std::set<std::string> provisioned;
};

/// The four volume filters, for one pod. They know claims, local volumes and CSI volumes. They do not know inline or
/// in-tree disks, ephemeral claims, claim selectors, storage capacity or VolumeAttachments.
class VolumeFilters {
 public:
  VolumeFilters(const Model& model, const Snapshot& snapshot, const api::Pod& pod);

  /// The plugin that refuses the pod before any node is looked at. Empty if none does.
  [[nodiscard]] std::string pre_filter() const;

  /// VolumeRestrictions: no other pod has one of its ReadWriteOncePod claims.
  [[nodiscard]] bool has_claims_to_itself(const NodeTrial& trial) const;
  /// NodeVolumeLimits.
  [[nodiscard]] bool keeps_attach_limits(const NodeTrial& trial) const;
  /// VolumeBinding. Nothing if a claim cannot be served on the node.
  [[nodiscard]] std::optional<ClaimPlan> plan_on(const api::Node& node) const;
  /// VolumeZone.
  [[nodiscard]] bool is_in_zones(const api::Node& node) const;

 private:
  [[nodiscard]] const api::PersistentVolume* volume_of(const api::PersistentVolumeClaim& claim) const;
  [[nodiscard]] std::set<std::string> disks_of(const Pods& pods, const std::string& driver) const;
  [[nodiscard]] const api::PersistentVolume* match(const api::PersistentVolumeClaim& claim, const api::Node& node,
                                                   const ClaimPlan& so_far) const;

  const Model& model_;
  const api::Pod& pod_;
  std::vector<const api::PersistentVolumeClaim*> claims_;  ///< Those that exist, the smallest first.
  std::set<std::string> exclusive_claims_;
  std::int64_t exclusive_claims_in_use_ = 0;
  /// For each unbound claim, the volumes that would do on some node, the smallest first.
  std::map<const api::PersistentVolumeClaim*, std::vector<const api::PersistentVolume*>> suitable_;
};

}  // namespace berth::test::reference
