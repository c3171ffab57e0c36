#include "workloads/claims.h"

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

std::optional<api::PersistentVolume> volume_for(const Storage& storage, const api::Claim& claim) {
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
  const std::string name = fmt::format("provisioned.{}.{}", claim.meta.namespace_name, claim.meta.name);
  api::Disk disk = api::driver_of(storage_class->provisioner);
  disk.handle = name;
  const std::vector<api::NodeTerm>& terms = storage_class->allowed_topologies;
  return api::PersistentVolume{.meta = {.name = name},
                               .traits = claim.spec.traits,
                               .affinity = Shared(api::VolumeAffinity{.terms = terms, .migrated_terms = terms}),
                               .disk = std::move(disk)};
}

}  // namespace

void apply_claim(ClusterState& cluster, api::Claim claim) {
  const Storage& storage = cluster.storage();
  if (storage.find<api::Claim>(claim.meta.key()) != nullptr) {
    return;
  }
  if (const api::StorageClass* usual = default_class(storage); usual != nullptr && !claim.spec.traits.storage_class) {
    claim.spec.traits.storage_class = usual->meta.name;
  }
  if (auto volume = claim.has_status ? std::nullopt : volume_for(storage, claim)) {
    claim.spec.volume_name = volume->meta.name;
    claim.bind_completed = true;
    volume->claim = {.namespace_name = claim.meta.namespace_name, .name = claim.meta.name};
    store(cluster, std::move(*volume));
  }
  store(cluster, std::move(claim));
}

void apply_ephemeral_claims(ClusterState& cluster, const api::Pod& pod) {
  for (const api::PodVolume& volume : *pod.spec->volumes) {
    if (volume.ephemeral) {
      apply_claim(cluster, {.meta = {.name = volume.claim_name(pod.meta.name),
                                     .namespace_name = pod.meta.namespace_name,
                                     .owner = Shared(api::Owner{.kind_name = "Pod", .name = pod.meta.name})},
                            .spec = *volume.ephemeral});
    }
  }
}

}  // namespace berth
