#include "cluster/device_table.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

namespace berth {
namespace {

std::string device_key(const std::string& driver, const std::string& pool, const std::string& device) {
  return fmt::format("{}/{}/{}", driver, pool, device);
}

std::span<const api::AllocatedDevice> devices_of(const api::ResourceClaim* claim) {
  return claim != nullptr && claim->allocation ? std::span(claim->allocation->devices)
                                               : std::span<const api::AllocatedDevice>();
}

}  // namespace

DeviceTable::Reference DeviceTable::look_up(const api::Pod& pod, const api::PodClaim& entry) const {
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

const std::string* DeviceTable::holder_of(const api::ResourceSlice& slice, const api::Device& device) const {
  const std::vector<std::string>* holders = find_in(holders_, device_key(slice.driver, slice.pool, device.name));
  return holders != nullptr ? &holders->front() : nullptr;
}

void DeviceTable::rebook(const std::string& key, const api::ResourceClaim* before, const api::ResourceClaim* after) {
  if (std::ranges::equal(devices_of(before), devices_of(after))) {
    return;
  }
  for (const api::AllocatedDevice& one : devices_of(before)) {
    const auto entry = holders_.find(device_key(one.driver, one.pool, one.device));
    if (entry != holders_.end() && std::erase(entry->second, key) > 0 && entry->second.empty()) {
      holders_.erase(entry);
    }
    ++revisions_[bucket(one.pool)];
  }
  for (const api::AllocatedDevice& one : devices_of(after)) {
    if (!one.is_admin) {
      holders_[device_key(one.driver, one.pool, one.device)].push_back(key);
      ++revisions_[bucket(one.pool)];
    }
  }
}

}  // namespace berth
