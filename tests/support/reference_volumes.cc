#include "support/reference_volumes.h"

#include <algorithm>

namespace berth::test::reference {
namespace {

std::vector<std::string> claim_keys(const api::Pod& pod) {
  std::vector<std::string> keys;
  for (const api::PodVolume& volume : *pod.spec->volumes) {
    keys.push_back(pod.meta.namespace_name + "/" + volume.claim);
  }
  return keys;
}

/// A volume that is set aside for the claim is the only one that will do.
std::vector<const api::PersistentVolume*> volumes_for(const Model& model, const api::PersistentVolumeClaim& claim) {
  const api::VolumeTraits& wanted = claim.spec.traits;
  std::vector<const api::PersistentVolume*> found;
  for (const auto& [name, volume] : model.volumes) {
    const api::VolumeTraits& offered = volume.traits;
    if (offered.storage_class != wanted.storage_class || *offered.size < *wanted.size ||
        offered.is_block != wanted.is_block) {
      continue;
    }
    if (volume.claim && volume.claim->key() == claim.meta.key() && volume.claim->uid == claim.meta.uid) {
      return {&volume};
    }
    if (!volume.claim && volume.available && (offered.access_modes & wanted.access_modes) == wanted.access_modes) {
      found.push_back(&volume);
    }
  }
  std::ranges::stable_sort(found, {}, [](const api::PersistentVolume* volume) { return *volume->traits.size; });
  return found;
}

/// The label of a volume that is in several zones has "__" between them.
bool lists_zone(const std::string& label, const std::string& zone) {
  return ("__" + label + "__").contains("__" + zone + "__");
}

}  // namespace

VolumeFilters::VolumeFilters(const Model& model, const Snapshot& snapshot, const api::Pod& pod)
    : model_(model), pod_(pod) {
  for (const std::string& key : claim_keys(pod)) {
    if (!model.claims.contains(key)) {
      continue;
    }
    const api::PersistentVolumeClaim& claim = model.claims.at(key);
    claims_.push_back(&claim);
    if ((claim.spec.traits.access_modes & api::access::read_write_once_pod) != 0) {
      exclusive_claims_.insert(key);
    }
    if (!claim.is_bound()) {
      suitable_[&claim] = volumes_for(model, claim);
    }
  }
  std::ranges::sort(claims_, {}, [](const api::PersistentVolumeClaim* claim) { return *claim->spec.traits.size; });
  for (const std::string& key : exclusive_claims_) {
    const auto uses = [&](const api::Pod* other) { return std::ranges::count(claim_keys(*other), key) > 0; };
    const auto has_user = [&](const auto& entry) { return std::ranges::any_of(entry.second.pods, uses); };
    exclusive_claims_in_use_ += std::ranges::any_of(snapshot, has_user) ? 1 : 0;
  }
}

const api::PersistentVolume* VolumeFilters::volume_of(const api::PersistentVolumeClaim& claim) const {
  const auto entry = model_.volumes.find(claim.spec.volume_name);
  return entry == model_.volumes.end() ? nullptr : &entry->second;
}

std::string VolumeFilters::pre_filter() const {
  const auto is_for_the_controller = [&](const api::PersistentVolumeClaim* claim) {
    return !claim->is_bound() && !model_.storage_classes.at(claim->spec.traits.class_name()).waits_for_consumer;
  };
  const auto lacks_volume = [&](const api::PersistentVolumeClaim* claim) {
    return claim->is_bound() && volume_of(*claim) == nullptr;
  };
  if (claims_.size() < pod_.spec->volumes->size()) {
    return "VolumeRestrictions";
  }
  if (std::ranges::any_of(claims_, is_for_the_controller)) {
    return "VolumeBinding";
  }
  return std::ranges::any_of(claims_, lacks_volume) ? "VolumeZone" : "";
}

// Two oddities of kube-scheduler's: it skips the filter if no bound pod has such a claim, whatever is nominated, and
// it counts a claim once however many pods have it, but takes one off for each pod that is removed.
bool VolumeFilters::has_claims_to_itself(const NodeTrial& trial) const {
  const auto conflicts = [&](const api::Pod& other) {
    return std::ranges::count_if(claim_keys(other),
                                 [&](const std::string& key) { return exclusive_claims_.contains(key); });
  };
  return exclusive_claims_in_use_ == 0 || exclusive_claims_in_use_ + trial.change_in(conflicts) <= 0;
}

// A claim that has no volume yet counts as a disk of its class's provisioner.
std::set<std::string> VolumeFilters::disks_of(const Pods& pods, const std::string& driver) const {
  std::set<std::string> disks;
  for (const api::Pod* pod : pods) {
    for (const std::string& key : claim_keys(*pod)) {
      if (!model_.claims.contains(key)) {
        continue;
      }
      const api::PersistentVolumeClaim& claim = model_.claims.at(key);
      const api::PersistentVolume* volume = volume_of(claim);
      if (volume == nullptr && model_.storage_classes.at(claim.spec.traits.class_name()).provisioner == driver) {
        disks.insert(key);
      } else if (volume != nullptr && volume->disk && volume->disk->driver == driver) {
        disks.insert(volume->disk->handle);
      }
    }
  }
  return disks;
}

// A node that is over its limit still takes a pod that needs no further disk.
bool VolumeFilters::keeps_attach_limits(const NodeTrial& trial) const {
  const auto csi_node = model_.csi_nodes.find(trial.info.node->meta.name);
  if (claims_.empty() || csi_node == model_.csi_nodes.end()) {
    return true;
  }
  return std::ranges::all_of(csi_node->second.attach_limits, [&](const auto& limit) {
    std::set<std::string> disks = disks_of(trial.pods(), limit.first);
    const std::size_t before = disks.size();
    disks.merge(disks_of({&pod_}, limit.first));
    return disks.size() == before || std::ssize(disks) <= limit.second;
  });
}

const api::PersistentVolume* VolumeFilters::match(const api::PersistentVolumeClaim& claim, const api::Node& node,
                                                  const ClaimPlan& so_far) const {
  for (const api::PersistentVolume* volume : suitable_.at(&claim)) {
    const auto takes_it = [&](const auto& entry) { return entry.second == volume->meta.name; };
    if (matches_any(volume->affinity->terms, node) && std::ranges::none_of(so_far.volumes, takes_it)) {
      return volume;
    }
  }
  return nullptr;
}

std::optional<ClaimPlan> VolumeFilters::plan_on(const api::Node& node) const {
  ClaimPlan plan;
  for (const api::PersistentVolumeClaim* claim : claims_) {
    const api::StorageClass& its_class = model_.storage_classes.at(claim->spec.traits.class_name());
    const bool can_provision =
        its_class.provisioner != "kubernetes.io/no-provisioner" && matches_any(its_class.allowed_topologies, node);
    bool is_served = true;
    if (claim->is_bound()) {
      is_served = matches_any(volume_of(*claim)->affinity->terms, node);
    } else if (claim->selected_node) {
      is_served = *claim->selected_node == node.meta.name && can_provision;
    } else if (const api::PersistentVolume* volume = match(*claim, node, plan); volume == nullptr) {
      is_served = can_provision;
      plan.provisioned.insert(claim->meta.key());
    } else if (!volume->claim) {
      plan.volumes[claim->meta.key()] = volume->meta.name;
    }
    if (!is_served) {
      return std::nullopt;
    }
  }
  return plan;
}

// A node with no zone label is taken to be in a cluster without zones.
bool VolumeFilters::is_in_zones(const api::Node& node) const {
  const std::string* zone = node.meta.labels->find(api::zone_label);
  return zone == nullptr || std::ranges::all_of(claims_, [&](const api::PersistentVolumeClaim* claim) {
           const api::PersistentVolume* volume = volume_of(*claim);
           return volume == nullptr || std::ranges::all_of(*volume->meta.labels, [&](const auto& label) {
                    const bool is_zone = label.first == api::zone_label || label.first == api::beta_zone_label;
                    return !is_zone || lists_zone(label.second, *zone);
                  });
         });
}

}  // namespace berth::test::reference
