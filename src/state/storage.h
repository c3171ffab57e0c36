#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "api/objects.h"
#include "base/node_set.h"
#include "base/string_map.h"
#include "state/node_counts.h"

namespace berth {

template <typename T>
concept StorageObject =
    std::same_as<T, api::PersistentVolumeClaim> || std::same_as<T, api::PersistentVolume> ||
    std::same_as<T, api::StorageClass> || std::same_as<T, api::CsiNode> || std::same_as<T, api::CsiDriver> ||
    std::same_as<T, api::StorageCapacity> || std::same_as<T, api::VolumeAttachment>;

/// Whether the volume is available, is set aside for no claim, and suits the spec.
bool is_free_for(const api::PersistentVolume& volume, const api::ClaimSpec& wanted);

/// The storage objects by key, and where the pods that use volumes are. Pointers hold until the next change.
class Storage {
 public:
  template <typename T>
  using Table = std::map<std::string, T, std::less<>>;
  /// By size, then by name.
  using FreeVolumes = std::map<std::pair<api::Quantity, std::string>, const api::PersistentVolume*>;

  struct DiskUsers {
    NodeCounts readers;
    NodeCounts writers;
  };

  template <StorageObject T>
  [[nodiscard]] const Table<T>& all() const {
    return std::get<Table<T>>(tables_);
  }
  template <StorageObject T>
  [[nodiscard]] const T* find(std::string_view key) const {
    return find_in(all<T>(), key);
  }

  /// Null if the pod's volume has no claim, or the claim is missing.
  [[nodiscard]] const api::PersistentVolumeClaim* claim_of(const api::Meta& pod, const api::PodVolume& volume) const;
  /// Null if the claim has none, or it is missing.
  [[nodiscard]] const api::StorageClass* class_of(const api::PersistentVolumeClaim& claim) const {
    return find<api::StorageClass>(claim.spec.traits.class_name());
  }

  /// The volumes that can be bound to the claim, best first: the one set aside for it, or else the free ones that suit
  /// it.
  [[nodiscard]] std::vector<const api::PersistentVolume*> candidates_for(const api::PersistentVolumeClaim& claim) const;
  /// The free volumes that suit the spec, best first.
  [[nodiscard]] std::vector<const api::PersistentVolume*> free_for(const api::ClaimSpec& wanted) const;
  /// The names of the volumes that have changed since that version of theirs. Nothing if it is too long ago.
  [[nodiscard]] std::optional<std::span<const std::string>> volumes_changed_since(std::uint64_t version) const;
  /// The volume whose claimRef names the claim and that suits it, or null.
  [[nodiscard]] const api::PersistentVolume* set_aside_for(const api::PersistentVolumeClaim& claim) const;
  [[nodiscard]] std::vector<const api::VolumeAttachment*> attachments_on(const std::string& node) const;
  [[nodiscard]] std::size_t attachment_count(const std::string& node) const { return attachments_by_node_.count(node); }

  /// Where the pods are that name the claim. Null if none has a node.
  [[nodiscard]] const NodeCounts* claim_users(const std::string& claim_key) const {
    return find_in(claim_users_, claim_key);
  }
  /// Whether a pod on one of these nodes names the claim.
  [[nodiscard]] bool is_in_use(const std::string& claim_key, const NodeSet& nodes) const {
    const NodeCounts* users = claim_users(claim_key);
    return users != nullptr &&
           std::ranges::any_of(*users, [&](const NodeCount& one) { return nodes.contains(one.node); });
  }
  [[nodiscard]] const DiskUsers* users_of(const std::string& exclusive_name) const {
    return find_in(disk_users_, exclusive_name);
  }
  /// How many volumes the node's pods have in all, a shared one counted for each.
  [[nodiscard]] std::int64_t volumes_on(NodeId node) const {
    return index(node) < volumes_by_node_.size() ? volumes_by_node_[index(node)] : 0;
  }

  /// Changes when an object of this kind does.
  template <StorageObject T>
  [[nodiscard]] std::uint64_t version() const {
    return std::get<Version<T>>(versions_).number;
  }

  /// Stores or, given nothing, removes an object, and returns what was there.
  template <StorageObject T>
  std::optional<T> exchange(const std::string& key, std::optional<T> object) {
    auto& table = std::get<Table<T>>(tables_);
    std::optional<T> before;
    if (const auto entry = table.find(key); entry != table.end()) {
      reindex(entry->second, false);
      before = std::move(table.extract(entry).mapped());
    }
    if (object) {
      reindex(table.emplace(key, std::move(*object)).first->second, true);
    }
    ++std::get<Version<T>>(versions_).number;
    if constexpr (std::same_as<T, api::PersistentVolume>) {
      log_volume(key);
    }
    return before;
  }

  /// Records a pod coming to a node, or leaving it.
  void count(const api::Pod& pod, const NodeCount& change);

 private:
  template <typename T>
  struct Version {
    std::uint64_t number = 1;
  };

  template <template <typename> typename Holder>
  using ForEachKind = std::tuple<Holder<api::PersistentVolumeClaim>, Holder<api::PersistentVolume>,
                                 Holder<api::StorageClass>, Holder<api::CsiNode>, Holder<api::CsiDriver>,
                                 Holder<api::StorageCapacity>, Holder<api::VolumeAttachment>>;

  void log_volume(const std::string& name);
  void reindex(const api::PersistentVolume& volume, bool add);
  void reindex(const api::VolumeAttachment& attachment, bool add);
  void reindex(const auto& /*unindexed*/, bool /*add*/) {}

  ForEachKind<Table> tables_;
  ForEachKind<Version> versions_;
  std::vector<std::string> changed_volumes_;  ///< One for each of the latest versions.
  std::map<std::string, FreeVolumes> free_by_class_;
  std::map<std::pair<std::string, std::string>, const api::PersistentVolume*> by_claim_;  ///< By claim, then by name.
  std::multimap<std::string, const api::VolumeAttachment*> attachments_by_node_;
  StringMap<NodeCounts> claim_users_;
  StringMap<DiskUsers> disk_users_;
  std::vector<std::int64_t> volumes_by_node_;
};

}  // namespace berth
