#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "support/random_objects.h"

namespace berth::test {

/// Seeded claims, volumes and attach limits for the nodes of a RandomObjects. All claims are in the default namespace.
class RandomStorage {
 public:
  /// `random` must outlive it.
  RandomStorage(RandomObjects& random, std::size_t claim_names) : random_(random), claim_names_(claim_names) {}

  static std::vector<api::StorageClass> classes();

  std::string claim_name() { return "claim-" + std::to_string(random_.below(claim_names_)); }
  /// The volume is bound to the claim, set aside for it, or left over from an earlier claim of that name.
  std::pair<api::PersistentVolumeClaim, api::PersistentVolume> claim_and_volume(const std::string& name);
  /// Unclaimed, and on one node.
  api::PersistentVolume local_volume(const std::string& name);
  api::CsiNode csi_node(const std::string& name);
  /// One to three different claims.
  api::PodVolumes pod_volumes();

 private:
  api::VolumeTraits traits(const char* storage_class, std::size_t most_mebibytes);
  api::VolumeAffinity one_host();

  RandomObjects& random_;
  std::size_t claim_names_;
  std::size_t made_ = 0;
};

}  // namespace berth::test
