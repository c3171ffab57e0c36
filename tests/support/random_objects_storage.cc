#include "support/random_objects_storage.h"

#include <algorithm>

namespace berth::test {
namespace {

constexpr const char* disk_driver = "disk.example.com";
constexpr const char* file_driver = "files.example.com";

api::NodeTerm label_in(std::string_view key, std::vector<std::string> values) {
  return {.labels = api::Selector(
              {api::Requirement{.key = std::string(key), .op = api::Operator::in, .values = std::move(values)}})};
}

}  // namespace

std::vector<api::StorageClass> RandomStorage::classes() {
  return {{.meta = {.name = "local"}, .provisioner = "kubernetes.io/no-provisioner", .waits_for_consumer = true},
          {.meta = {.name = "zonal"},
           .provisioner = disk_driver,
           .waits_for_consumer = true,
           .allowed_topologies = {label_in(api::zone_label, {"a", "b"})}},
          {.meta = {.name = "eager"}, .provisioner = file_driver}};
}

// No two sizes are the same, since kube-scheduler breaks such ties at random.
api::VolumeTraits RandomStorage::traits(const char* storage_class, std::size_t most_mebibytes) {
  const std::size_t bytes = (random_.below(most_mebibytes) << 20U) + ++made_;
  return {.storage_class = storage_class,
          .size = api::Quantity::from_units(static_cast<Wide>(bytes)),
          .access_modes = random_.pick({api::access::read_write_once, api::access::read_write_once,
                                        api::access::read_write_many, api::access::read_write_once_pod}),
          .is_block = random_.chance(5)};
}

api::VolumeAffinity RandomStorage::one_host() {
  return {.terms = {label_in(api::hostname_label, {random_.node_name()})}};
}

std::pair<api::PersistentVolumeClaim, api::PersistentVolume> RandomStorage::claim_and_volume(const std::string& name) {
  const bool is_bound = random_.chance(55);
  const char* storage_class = random_.chance(is_bound ? 30 : 5) ? "eager" : random_.pick({"local", "zonal", "zonal"});
  api::PersistentVolumeClaim claim{
      .meta = {.name = name, .namespace_name = "default", .uid = std::to_string(++made_)},
      .spec = {.traits = traits(storage_class, 5000), .volume_name = is_bound ? "for-" + name : ""},
      .bind_completed = is_bound};
  const std::string uid = is_bound || random_.chance(15) ? claim.meta.uid : "earlier";
  api::PersistentVolume volume{.meta = {.name = "for-" + name},
                               .traits = claim.spec.traits,
                               .claim = api::ClaimReference{.namespace_name = "default", .name = name, .uid = uid}};
  if (claim.spec.traits.storage_class == "local") {
    volume.affinity = Shared(one_host());
    return {claim, volume};
  }
  volume.disk = api::Disk{.driver = random_.pick({disk_driver, disk_driver, file_driver}), .handle = name};
  if (random_.chance(40)) {
    volume.affinity = Shared(api::VolumeAffinity{
        .terms = {label_in(api::zone_label, {random_.pick({"a", "b"}), "c"}), label_in("rack", {"1"})}});
  }
  if (random_.chance(40)) {
    const std::string key(random_.pick({api::zone_label, api::beta_zone_label}));
    volume.meta.labels = Shared(api::Labels{{key, random_.pick({"a", "a__b", "b__c"})}});
  }
  return {claim, volume};
}

api::PersistentVolume RandomStorage::local_volume(const std::string& name) {
  api::PersistentVolume volume{.meta = {.name = name},
                               .traits = traits("local", 10'000),
                               .affinity = Shared(one_host()),
                               .available = random_.chance(90)};
  volume.traits.access_modes |= random_.chance(50) ? api::access::read_write_once : 0;
  return volume;
}

api::CsiNode RandomStorage::csi_node(const std::string& name) {
  api::CsiNode node{.meta = {.name = name}};
  for (const char* driver : {disk_driver, file_driver}) {
    if (random_.chance(85)) {
      node.attach_limits[driver] = random_.pick({1, 1, 2, 3});
    }
  }
  return node;
}

api::PodVolumes RandomStorage::pod_volumes() {
  api::PodVolumes volumes;
  for (int left = random_.pick({1, 1, 1, 2, 2, 3}); left > 0; --left) {
    if (const std::string claim = claim_name(); std::ranges::count(volumes, claim, &api::PodVolume::claim) == 0) {
      volumes.push_back({.name = claim, .claim = claim});
    }
  }
  return volumes;
}

}  // namespace berth::test
