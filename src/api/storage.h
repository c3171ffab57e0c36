#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "api/placement.h"
#include "api/quantity.h"

/// Volumes, claims, and the objects that say where they can be used.
namespace berth::api {

inline constexpr std::string_view bind_completed_annotation = "pv.kubernetes.io/bind-completed";
inline constexpr std::string_view selected_node_annotation = "volume.kubernetes.io/selected-node";
/// Between the zones in the label of a volume that is in several.
inline constexpr std::string_view zone_separator = "__";

/// A volume as it counts against a node's attach limit.
struct Disk {
  std::string driver;
  std::string handle;
  std::string in_tree_plugin;  ///< For a kind of volume that was migrated to this CSI driver.

  auto operator<=>(const Disk&) const = default;
};

namespace access {
inline constexpr unsigned read_write_once = 1;
inline constexpr unsigned read_only_many = 2;
inline constexpr unsigned read_write_many = 4;
inline constexpr unsigned read_write_once_pod = 8;
inline const std::initializer_list<std::pair<std::string_view, unsigned>> names{
    {"ReadWriteOnce", read_write_once},
    {"ReadOnlyMany", read_only_many},
    {"ReadWriteMany", read_write_many},
    {"ReadWriteOncePod", read_write_once_pod}};
}  // namespace access

/// What a claim asks for and a volume offers.
struct VolumeTraits {
  std::optional<std::string> storage_class;
  std::optional<Quantity> size;
  unsigned access_modes = 0;
  bool is_block = false;
  std::string attributes_class;

  [[nodiscard]] std::string class_name() const { return storage_class.value_or(""); }
  bool operator==(const VolumeTraits&) const = default;
};

struct ClaimSpec {
  VolumeTraits traits;
  std::optional<Selector> selector;
  std::string volume_name;

  bool operator==(const ClaimSpec&) const = default;
};

/// One of a pod's volumes, of the kinds that bear on scheduling.
struct PodVolume {
  std::string name;
  std::string claim;                   ///< For a persistentVolumeClaim.
  std::optional<ClaimSpec> ephemeral;  ///< For a claim of the pod's own, which is named after the pod and the volume.
  std::optional<Disk> disk;            ///< For a disk that the pod names directly.
  /// Two pods on one node cannot have one of these in common, unless both only read it.
  std::vector<std::string> exclusive_names;
  bool read_only = false;

  /// Empty for a volume without a claim.
  [[nodiscard]] std::string claim_name(const std::string& pod_name) const {
    return ephemeral ? pod_name + "-" + name : claim;
  }
  bool operator==(const PodVolume&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const PodVolume& volume) {
    return H::combine(std::move(state), volume.name, volume.claim, volume.exclusive_names);
  }
};

using PodVolumes = std::vector<PodVolume>;

struct PersistentVolumeClaim {
  Meta meta;
  std::string version;
  ClaimSpec spec;
  bool bind_completed = false;
  bool lost = false;
  bool has_status = false;
  std::optional<std::string> selected_node;  ///< Where a scheduler has asked for it to be provisioned.
  std::string owner_uid;

  [[nodiscard]] bool is_bound() const { return bind_completed && !spec.volume_name.empty(); }
};

struct ClaimReference {
  std::string namespace_name;
  std::string name;
  std::string uid;

  [[nodiscard]] std::string key() const { return namespace_name + "/" + name; }
  /// An object that is being applied has no uid to tell it by.
  [[nodiscard]] bool names(const Meta& claim) const {
    return name == claim.name && namespace_name == claim.namespace_name &&
           (uid.empty() || claim.uid.empty() || uid == claim.uid);
  }
};

/// Where a volume can be used: on the nodes that match one of the terms, or anywhere if there are none.
struct VolumeAffinity {
  std::vector<NodeTerm> terms;
  std::vector<NodeTerm> migrated_terms;  ///< The same in the CSI driver's labels, for nodes that have been migrated.

  bool operator==(const VolumeAffinity&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const VolumeAffinity& affinity) {
    return H::combine(std::move(state), affinity.terms);
  }
};

struct PersistentVolume {
  Meta meta;
  std::string version;
  VolumeTraits traits;
  Shared<VolumeAffinity> affinity;
  std::optional<ClaimReference> claim;
  std::optional<Disk> disk;
  bool available = false;
};

struct StorageClass {
  Meta meta;
  std::string provisioner;
  bool waits_for_consumer = false;
  bool is_default = false;
  std::vector<NodeTerm> allowed_topologies;

  [[nodiscard]] bool can_provision() const {
    return !provisioner.empty() && provisioner != "kubernetes.io/no-provisioner";
  }
};

struct CsiNode {
  Meta meta;
  FlatMap<std::int64_t> attach_limits;  ///< By driver.
  std::vector<std::string> migrated_plugins;
  std::vector<std::string> drivers;
};

struct CsiDriver {
  Meta meta;
  bool reports_capacity = false;
  bool attaches = true;            ///< Otherwise its volumes are only mounted, and nothing keeps them to one node.
  bool must_be_installed = false;  ///< preventPodSchedulingIfMissing.
};

struct StorageCapacity {
  Meta meta;
  std::string storage_class;
  std::optional<Selector> nodes;
  std::optional<Quantity> largest_volume;
  Quantity free;
};

struct VolumeAttachment {
  Meta meta;
  std::string attacher;
  std::string node;
  std::string volume;
};

/// The CSI driver that an in-tree provisioner was migrated to, or else the provisioner itself. The handle is left
/// empty.
Disk driver_of(const std::string& provisioner);

}  // namespace berth::api
