#include "state/storage.h"

namespace berth {
namespace {

/// What holds even for a volume that was set aside for the claim.
bool can_serve(const api::PersistentVolume& volume, const api::VolumeTraits& wanted) {
  const api::VolumeTraits& offered = volume.traits;
  return !volume.meta.terminating && offered.class_name() == wanted.class_name() &&
         offered.size.value_or(api::Quantity()) >= wanted.size.value_or(api::Quantity()) &&
         offered.is_block == wanted.is_block && offered.attributes_class == wanted.attributes_class;
}

}  // namespace

bool is_free_for(const api::PersistentVolume& volume, const api::ClaimSpec& wanted) {
  return !volume.claim && volume.available && can_serve(volume, wanted.traits) &&
         (wanted.traits.access_modes & ~volume.traits.access_modes) == 0 &&
         (!wanted.selector || wanted.selector->matches(*volume.meta.labels));
}

const api::PersistentVolumeClaim* Storage::claim_of(const api::Meta& pod, const api::PodVolume& volume) const {
  return volume.claim.empty() && !volume.ephemeral
             ? nullptr
             : find<api::PersistentVolumeClaim>(pod.namespace_name + "/" + volume.claim_name(pod.name));
}

const api::PersistentVolume* Storage::set_aside_for(const api::PersistentVolumeClaim& claim) const {
  const std::string key = claim.meta.key();
  for (auto entry = by_claim_.lower_bound({key, ""}); entry != by_claim_.end() && entry->first.first == key; ++entry) {
    const api::PersistentVolume& volume = *entry->second;
    if (volume.claim && volume.claim->names(claim.meta) && can_serve(volume, claim.spec.traits)) {
      return &volume;
    }
  }
  return nullptr;
}

std::vector<const api::PersistentVolume*> Storage::candidates_for(const api::PersistentVolumeClaim& claim) const {
  if (const api::PersistentVolume* reserved = set_aside_for(claim)) {
    return {reserved};
  }
  return free_for(claim.spec);
}

std::vector<const api::PersistentVolume*> Storage::free_for(const api::ClaimSpec& wanted) const {
  std::vector<const api::PersistentVolume*> candidates;
  if (const FreeVolumes* free = find_in(free_by_class_, wanted.traits.class_name())) {
    for (auto entry = free->lower_bound({wanted.traits.size.value_or(api::Quantity()), ""}); entry != free->end();
         ++entry) {
      if (is_free_for(*entry->second, wanted)) {
        candidates.push_back(entry->second);
      }
    }
  }
  return candidates;
}

std::optional<std::span<const std::string>> Storage::volumes_changed_since(std::uint64_t version) const {
  const std::uint64_t missed = this->version<api::PersistentVolume>() - version;
  return missed <= changed_volumes_.size() ? std::optional(std::span(changed_volumes_).last(missed)) : std::nullopt;
}

void Storage::log_volume(const std::string& name) {
  constexpr std::ptrdiff_t least_kept = 1024;
  if (std::ssize(changed_volumes_) == 2 * least_kept) {
    changed_volumes_.erase(changed_volumes_.begin(), changed_volumes_.begin() + least_kept);
  }
  changed_volumes_.push_back(name);
}

std::vector<const api::VolumeAttachment*> Storage::attachments_on(const std::string& node) const {
  std::vector<const api::VolumeAttachment*> found;
  for (auto [entry, end] = attachments_by_node_.equal_range(node); entry != end; ++entry) {
    found.push_back(entry->second);
  }
  return found;
}

void Storage::reindex(const api::PersistentVolume& volume, bool add) {
  const auto file = [&](auto& index, auto key) {
    if (add) {
      index.emplace(std::move(key), &volume);
    } else {
      index.erase(key);
    }
  };
  if (volume.claim) {
    file(by_claim_, std::pair(volume.claim->key(), volume.meta.name));
  } else if (volume.available) {
    const auto of_class = free_by_class_.try_emplace(volume.traits.class_name()).first;
    file(of_class->second, std::pair(volume.traits.size.value_or(api::Quantity()), volume.meta.name));
    if (of_class->second.empty()) {
      free_by_class_.erase(of_class);
    }
  }
}

void Storage::reindex(const api::VolumeAttachment& attachment, bool add) {
  if (add) {
    attachments_by_node_.emplace(attachment.node, &attachment);
    return;
  }
  const auto [first, last] = attachments_by_node_.equal_range(attachment.node);
  attachments_by_node_.erase(
      std::ranges::find_if(first, last, [&](const auto& entry) { return entry.second == &attachment; }));
}

void Storage::count(const api::Pod& pod, const NodeCount& change) {
  for (const api::PodVolume& volume : *pod.spec->volumes) {
    volumes_by_node_.resize(std::max(volumes_by_node_.size(), index(change.node) + 1));
    volumes_by_node_[index(change.node)] += change.all();
    if (!volume.claim.empty()) {
      const auto users = claim_users_.try_emplace(pod.meta.namespace_name + "/" + volume.claim).first;
      users->second.add(change);
      if (users->second.empty()) {
        claim_users_.erase(users);
      }
    }
    for (const std::string& name : volume.exclusive_names) {
      DiskUsers& users = disk_users_[name];
      (volume.read_only ? users.readers : users.writers).add(change);
      if (users.readers.empty() && users.writers.empty()) {
        disk_users_.erase(name);
      }
    }
  }
}

}  // namespace berth
