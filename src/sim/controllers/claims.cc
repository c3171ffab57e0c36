#include "sim/controllers/claims.h"
#include <absl/strings/str_replace.h>

namespace berth {
namespace {

// Of several defaults the API server takes the newest.
const api::StorageClass* default_class(const Storage& storage) {
  const api::StorageClass* chosen = nullptr;
  for (const auto& [name, candidate] : storage.all<api::StorageClass>()) {
    if (candidate.is_default && (chosen == nullptr || candidate.meta.created > chosen->meta.created)) {
      chosen = &candidate;
    }
  }
  return chosen;
}

/// An operator's template may say where the pod's name goes.
std::string claim_name_of(const std::string& claim_template, const std::string& pod) {
  return claim_template.contains("{pod}") ? absl::StrReplaceAll(claim_template, {{"{pod}", pod}})
                                          : fmt::format("{}-{}", claim_template, pod);
}

api::PersistentVolume provisioned(const api::PersistentVolumeClaim& claim, const api::StorageClass& storage_class,
                                  const std::vector<api::NodeTerm>& where) {
  const std::string name = fmt::format("provisioned.{}.{}", claim.meta.namespace_name, claim.meta.name);
  api::Disk disk = api::driver_of(storage_class.provisioner);
  disk.handle = name;
  return {.meta = {.name = name},
          .traits = claim.spec.traits,
          .affinity = Shared(api::VolumeAffinity{.terms = where, .migrated_terms = where}),
          .disk = std::move(disk)};
}

std::optional<api::PersistentVolume> volume_for(const Storage& storage, const api::PersistentVolumeClaim& claim) {
  if (!claim.spec.volume_name.empty()) {
    const auto* named = storage.find<api::PersistentVolume>(claim.spec.volume_name);
    return named != nullptr && (!named->claim || named->claim->names(claim.meta)) ? std::optional(*named)
                                                                                  : std::nullopt;
  }
  if (const api::PersistentVolume* reserved = storage.set_aside_for(claim)) {
    return *reserved;
  }
  const api::StorageClass* storage_class = storage.class_of(claim);
  if (storage_class != nullptr && storage_class->waits_for_consumer) {
    return std::nullopt;
  }
  if (const auto candidates = storage.candidates_for(claim); !candidates.empty()) {
    return *candidates.front();
  }
  if (storage_class == nullptr || !storage_class->can_provision()) {
    return std::nullopt;
  }
  return provisioned(claim, *storage_class, storage_class->allowed_topologies);
}

void bind(ClusterState& cluster, api::PersistentVolumeClaim claim, api::PersistentVolume volume) {
  claim.spec.volume_name = volume.meta.name;
  claim.bind_completed = true;
  volume.claim = {.namespace_name = claim.meta.namespace_name, .name = claim.meta.name};
  store(cluster, std::move(volume));
  store(cluster, std::move(claim));
}

}  // namespace

api::PersistentVolumeClaim with_default_class(const Storage& storage, api::PersistentVolumeClaim claim) {
  if (const api::StorageClass* usual = default_class(storage); usual != nullptr && !claim.spec.traits.storage_class) {
    claim.spec.traits.storage_class = usual->meta.name;
  }
  return claim;
}

void apply_claim(ClusterState& cluster, api::PersistentVolumeClaim claim) {
  const Storage& storage = cluster.storage();
  if (storage.find<api::PersistentVolumeClaim>(claim.meta.key()) != nullptr) {
    return;
  }
  claim = with_default_class(storage, std::move(claim));
  if (auto volume = claim.has_status ? std::nullopt : volume_for(storage, claim)) {
    bind(cluster, std::move(claim), std::move(*volume));
  } else {
    store(cluster, std::move(claim));
  }
}

std::vector<api::PersistentVolumeClaim> missing_ephemeral_claims(const ClusterState& cluster, const api::Pod& pod) {
  std::vector<api::PersistentVolumeClaim> claims;
  for (const api::PodVolume& volume : *pod.spec->volumes) {
    if (volume.ephemeral && cluster.storage().claim_of(pod.meta, volume) == nullptr) {
      claims.push_back(with_default_class(
          cluster.storage(), {.meta = {.name = volume.claim_name(pod.meta.name),
                                       .namespace_name = pod.meta.namespace_name,
                                       .owner = Shared(api::Owner{.kind_name = "Pod", .name = pod.meta.name})},
                              .spec = *volume.ephemeral}));
    }
  }
  return claims;
}

void apply_ephemeral_claims(ClusterState& cluster, const api::Pod& pod) {
  for (api::PersistentVolumeClaim& claim : missing_ephemeral_claims(cluster, pod)) {
    apply_claim(cluster, std::move(claim));
  }
}

std::vector<api::PersistentVolumeClaim> missing_claims(const ClusterState& cluster, const api::Workload& workload,
                                                       const api::Meta& pod) {
  std::vector<api::PersistentVolumeClaim> claims;
  for (const auto& [name, spec] : workload.claim_templates) {
    const api::Meta meta{.name = claim_name_of(name, pod.name), .namespace_name = pod.namespace_name};
    if (cluster.storage().find<api::PersistentVolumeClaim>(meta.key()) == nullptr) {
      claims.push_back(with_default_class(cluster.storage(), {.meta = meta, .spec = spec}));
    }
  }
  return claims;
}

void apply_claim_templates(ClusterState& cluster, const api::Workload& workload, api::Pod& pod) {
  for (api::PersistentVolumeClaim& claim : missing_claims(cluster, workload, pod.meta)) {
    apply_claim(cluster, std::move(claim));
  }
  for (const auto& [name, claim] : workload.claim_templates) {
    const api::PodVolume own{.name = name, .claim = claim_name_of(name, pod.meta.name)};
    revise(pod.spec, [&](api::PodSpec& spec) {
      revise(spec.volumes, [&](api::PodVolumes& volumes) {
        std::erase_if(volumes, [&](const api::PodVolume& volume) { return volume.name == own.name; });
        volumes.push_back(own);
      });
    });
  }
}

void release_claims(ClusterState& cluster, const api::Pod& pod) {
  for (const api::PodVolume& volume : *pod.spec->volumes) {
    const api::PersistentVolumeClaim* claim = cluster.storage().claim_of(pod.meta, volume);
    if (claim == nullptr) {
      continue;
    }
    const api::StorageClass* storage_class = cluster.storage().class_of(*claim);
    const auto node = cluster.nodes().find(claim->selected_node.value_or(""));
    if (volume.ephemeral) {
      cluster.set_storage<api::PersistentVolume>(claim->spec.volume_name, std::nullopt);
      cluster.set_storage<api::PersistentVolumeClaim>(claim->meta.key(), std::nullopt);
    } else if (node && storage_class != nullptr && !claim->is_bound()) {
      std::vector<api::NodeTerm> where = storage_class->allowed_topologies;
      if (const std::string* zone = cluster.nodes()[*node].meta.labels->find(api::zone_label)) {
        where = {{.labels = api::Selector(api::Labels{{std::string(api::zone_label), *zone}})}};
      }
      bind(cluster, *claim, provisioned(*claim, *storage_class, where));
    }
  }
}

}  // namespace berth
