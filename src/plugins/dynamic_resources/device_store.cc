#include "plugins/dynamic_resources/device_store.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace berth {
namespace {

std::string device_key(const std::string& driver, const std::string& pool, const std::string& device) {
  return fmt::format("{}/{}/{}", driver, pool, device);
}

std::span<const api::AllocatedDevice> allocated_devices(const api::ResourceClaim* claim) {
  return claim != nullptr && claim->allocation ? std::span(claim->allocation->devices)
                                               : std::span<const api::AllocatedDevice>();
}

std::string pool_of_copy(const std::string& node, const std::string& pool) { return fmt::format("{}/{}", node, pool); }

/// Adds `key` to the list under `name` or, with a `sign` of -1, takes it off. No list is left empty.
void relist(StringMap<std::vector<std::string>>& lists, const std::string& name, const std::string& key, int sign) {
  if (sign > 0) {
    lists[name].push_back(key);
  } else if (const auto entry = lists.find(name);
             entry != lists.end() && std::erase(entry->second, key) > 0 && entry->second.empty()) {
    lists.erase(entry);
  }
}

/// Whether the change can only have taken devices away from pods that wait.
bool only_takes(const api::ResourceClaim* before, const api::ResourceClaim* after) {
  return before != nullptr && after != nullptr && before->meta == after->meta &&
         before->true_conditions == after->true_conditions && after->consumers.size() >= before->consumers.size() &&
         (!before->allocation || (after->allocation && after->allocation->devices == before->allocation->devices));
}

}  // namespace

DeviceStore::Reference DeviceStore::look_up(const api::Pod& pod, const api::PodClaim& entry) const {
  const std::string folder = pod.meta.namespace_name + "/";
  const std::string* name = entry.claim.empty() ? pod.status.claim_names->find(entry.name) : &entry.claim;
  Reference found;
  if (name == nullptr) {
    found.obstacle = fmt::format("pod \"{}\": ResourceClaim not created yet", pod.meta.key());
  } else if (!name->empty()) {
    found.key = folder + *name;
    const auto* claim = find<api::ResourceClaim>(found.key);
    if (claim == nullptr) {
      found.obstacle = fmt::format("could not find ResourceClaim \"{}\"", found.key);
    } else if (entry.claim.empty() && (claim->owner_uid != pod.meta.uid || claim->meta.owner->name != pod.meta.name)) {
      found.obstacle =
          fmt::format("ResourceClaim {} was not created for pod {} (pod is not owner)", found.key, pod.meta.key());
    } else {
      found.claim = claim;
      found.obstacle = claim->meta.terminating ? fmt::format("resourceclaim \"{}\" is being deleted", *name) : "";
      return found;
    }
  }
  if (!plays_controller_ || !entry.claim.empty() || found.obstacle.empty()) {
    return found;
  }
  found = {.key = fmt::format("{}:{}", pod.meta.key(), entry.name)};  // No real claim can have this name.
  found.claim = find<api::ResourceClaim>(found.key);
  found.model = found.claim == nullptr ? find<api::ResourceClaimTemplate>(folder + entry.template_name) : nullptr;
  if (found.claim == nullptr && found.model == nullptr) {
    found.obstacle = fmt::format("could not find ResourceClaimTemplate \"{}{}\"", folder, entry.template_name);
  }
  return found;
}

const std::string* DeviceStore::holder_of(const api::ResourceSlice& slice, const api::Device& device) const {
  const std::vector<std::string>* holders = find_in(holders_, device_key(slice.driver, slice.pool, device.name));
  return holders != nullptr ? &holders->front() : nullptr;
}

const DeviceStore::Shares* DeviceStore::shares_of(const api::ResourceSlice& slice, const api::Device& device) const {
  return shares_.empty() ? nullptr : find_in(shares_, device_key(slice.driver, slice.pool, device.name));
}

const api::ResourceClaim* DeviceStore::extended_claim_of(const api::Meta& pod) const {
  const std::vector<std::string>* keys = extended_claims_.empty() ? nullptr : find_in(extended_claims_, pod.key());
  for (const std::string& key : keys != nullptr ? std::span(*keys) : std::span<const std::string>()) {
    if (const auto* claim = find<api::ResourceClaim>(key); claim->owner_uid == pod.uid) {
      return claim;
    }
  }
  return nullptr;
}

void DeviceStore::book(const std::string& key, const api::AllocatedDevice& device, int sign) {
  if (device.is_admin) {
    return;
  }
  ++revisions_[bucket(device.pool)];
  if (device.share_id.empty() || !features().has(api::Feature::dra_consumable_capacity)) {
    relist(holders_, device.key(), key, sign);
    return;
  }
  Shares& shares = shares_[device.key()];
  for (const auto& [name, amount] : device.consumed) {
    shares.consumed[name] += sign * amount.exact_millis();
  }
  shares.count += sign;
  if (shares.count == 0) {
    shares_.erase(device.key());
  }
}

void DeviceStore::file_by_pod(const std::string& key, const api::ResourceClaim* claim, int sign) {
  if (claim != nullptr && claim->is_for_extended_resources) {
    relist(extended_claims_, claim->meta.namespace_name + "/" + claim->meta.owner->name, key, sign);
  }
}

void DeviceStore::rebook(const std::string& key, const api::ResourceClaim* before, const api::ResourceClaim* after) {
  file_by_pod(key, before, -1);
  file_by_pod(key, after, 1);
  if (std::ranges::equal(allocated_devices(before), allocated_devices(after))) {
    return;
  }
  for (const api::AllocatedDevice& one : allocated_devices(before)) {
    book(key, one, -1);
  }
  for (const api::AllocatedDevice& one : allocated_devices(after)) {
    book(key, one, 1);
  }
}

template <DeviceObject T>
bool DeviceStore::keep(const api::CustomObject& object, bool exists) {
  if (const T* typed = object.as<T>()) {
    set(object.meta.key(), exists ? std::optional(*typed) : std::nullopt);
  }
  return object.as<T>() != nullptr;
}

bool DeviceStore::store(const api::CustomObject& object, bool exists) {
  const auto* claim = object.as<api::ResourceClaim>();
  if (claim == nullptr) {
    return keep<api::DeviceClass>(object, exists) || keep<api::ResourceSlice>(object, exists) ||
           keep<api::ResourceClaimTemplate>(object, exists) || keep<api::DeviceTaintRule>(object, exists);
  }
  // A claim that is applied again keeps its devices, and its spec cannot change.
  const bool is_applied_again =
      exists && object.meta.uid.empty() && find<api::ResourceClaim>(object.meta.key()) != nullptr;
  return !is_applied_again && store_claim(*claim, exists);
}

bool DeviceStore::store_claim(api::ResourceClaim claim, bool exists) {
  const std::string key = claim.meta.key();
  holds_.reapply(claim, exists);
  const auto* before = find<api::ResourceClaim>(key);
  const bool may_help =
      before == nullptr ? claim.meta.owner->kind_name != "Pod" : !only_takes(before, exists ? &claim : nullptr);
  set(key, exists ? std::optional(std::move(claim)) : std::nullopt);
  return may_help;
}

void DeviceStore::pod_left(PodId pod, NodeId /*node*/) {
  if (!plays_controller_) {
    return;
  }
  const api::Pod& object = cluster_.pod(pod).object;
  if (const api::ResourceClaim* claim = extended_claim_of(object.meta)) {
    set<api::ResourceClaim>(claim->meta.key(), std::nullopt);
  }
  for (const api::PodClaim& entry : object.spec->handling->claims) {
    const Reference found = look_up(object, entry);
    if (found.claim == nullptr) {
      continue;
    }
    api::ResourceClaim claim = *found.claim;
    if (std::erase_if(claim.consumers, [&](const api::Consumer& one) { return one.is(object.meta); }) > 0 &&
        claim.consumers.empty()) {
      claim.allocation.reset();
    }
    const bool was_made_here = !entry.template_name.empty() && claim.meta.uid.empty() && claim.owner_uid.empty();
    set(found.key, was_made_here ? std::nullopt : std::optional(std::move(claim)));
  }
}

void DeviceStore::check_input(std::vector<std::string>& warnings) const {
  for (const PodId id : all<api::ResourceSlice>().empty() ? std::vector<PodId>() : cluster_.all_pods()) {
    const PodRecord& pod = cluster_.pod(id);
    const auto is_unknown = [&](const api::PodClaim& entry) {
      const Reference found = look_up(pod.object, entry);
      return !found.key.empty() && (found.claim == nullptr || !found.claim->allocation);
    };
    if (pod.node && std::ranges::any_of(pod.object.spec->handling->claims, is_unknown)) {
      warnings.push_back(fmt::format(
          "the input has no allocated ResourceClaim for some pods on nodes, such as {}, so their devices count as free",
          pod.object.meta.key()));
      return;
    }
  }
}

// The same devices, all free.
void DeviceStore::copy_node(const std::string& model, const std::string& name) {
  std::vector<api::ResourceSlice> copies;
  for (const auto& [key, slice] : all<api::ResourceSlice>()) {
    if (slice.reach.node_name == model) {
      api::ResourceSlice& copy = copies.emplace_back(slice);
      copy.meta = {.name = fmt::format("{}/{}", name, key)};
      copy.pool = pool_of_copy(name, slice.pool);
      copy.reach.node_name = name;
    }
  }
  for (const api::ResourceSlice& copy : copies) {
    set(copy.meta.key(), std::optional(copy));
  }
}

// The twin holds on its node the devices that the pod holds on its own.
void DeviceStore::copy_pod(const api::Pod& pod, const api::Pod& twin) {
  const auto copy = [&](const api::ResourceClaim* own, const std::string& key) {
    if (own == nullptr || !own->allocation) {
      return;
    }
    api::Allocation allocation{.devices = own->allocation->devices};
    for (api::AllocatedDevice& device : allocation.devices) {
      device.pool = pool_of_copy(twin.node_name, device.pool);
    }
    set<api::ResourceClaim>(
        key, api::ResourceClaim{.meta = {.name = key.substr(key.find('/') + 1),
                                         .namespace_name = twin.meta.namespace_name,
                                         .owner = Shared(api::Owner{.kind_name = "Pod", .name = twin.meta.name})},
                                .wishes = own->wishes,
                                .allocation = std::move(allocation),
                                .consumers = {{.name = twin.meta.name}},
                                .is_for_extended_resources = own->is_for_extended_resources});
  };
  for (const api::PodClaim& entry : pod.spec->handling->claims) {
    copy(entry.claim.empty() ? look_up(pod, entry).claim : nullptr, look_up(twin, entry).key);
  }
  copy(extended_claim_of(pod.meta), twin.meta.key() + "-extended-resources");
}

}  // namespace berth
