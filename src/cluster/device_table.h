#pragma once

#include <array>
#include <map>
#include <string>

#include "api/pod.h"
#include "base/string_map.h"

namespace berth {

template <typename T>
concept DeviceObject = std::same_as<T, api::DeviceClass> || std::same_as<T, api::ResourceSlice> ||
                       std::same_as<T, api::ResourceClaim> || std::same_as<T, api::ResourceClaimTemplate>;

/// The objects of dynamic resource allocation by key, and the devices that claims hold.
/// Pointers hold until their object changes.
class DeviceTable {
 public:
  /// What one of a pod's resourceClaims stands for. With none of the last three, the pod does not need it.
  struct Reference {
    std::string key;
    const api::ResourceClaim* claim = nullptr;
    const api::ResourceClaimTemplate* model = nullptr;  ///< Offline, for a claim that is yet to be made.
    std::string obstacle;
  };

  template <DeviceObject T>
  [[nodiscard]] const auto& all() const {
    return std::get<Table<T>>(tables_);
  }
  template <DeviceObject T>
  [[nodiscard]] const T* find(std::string_view key) const {
    return find_in(all<T>(), key);
  }
  [[nodiscard]] Reference look_up(const api::Pod& pod, const api::PodClaim& entry) const;

  /// The key of a claim that holds the device, or null.
  [[nodiscard]] const std::string* holder_of(const api::ResourceSlice& slice, const api::Device& device) const;
  /// Changes when a slice or a class does.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  /// Grows when a device of the slice's pool is taken or freed, and now and then for another pool's. The reference
  /// holds for as long as the table does.
  [[nodiscard]] const std::uint64_t& revision(const api::ResourceSlice& slice) const {
    return revisions_[bucket(slice.pool)];
  }

  /// Offline there is no controller, so the state makes claims from templates, and frees those that pods leave.
  [[nodiscard]] bool plays_controller() const { return plays_controller_; }
  void play_controller() { plays_controller_ = true; }

  /// Stores or, given nothing, removes an object, and returns what was there.
  template <DeviceObject T>
  std::optional<T> exchange(const std::string& key, std::optional<T> object) {
    if constexpr (std::same_as<T, api::ResourceClaim>) {
      rebook(key, find<T>(key), object ? &*object : nullptr);
    } else {
      ++version_;
    }
    return exchange_entry(std::get<Table<T>>(tables_), key, std::move(object));
  }

 private:
  template <typename T>
  using Table = std::map<std::string, T, std::less<>>;

  static constexpr std::size_t buckets = 4096;
  static std::size_t bucket(const std::string& pool) { return StringHash()(pool) % buckets; }
  void rebook(const std::string& key, const api::ResourceClaim* before, const api::ResourceClaim* after);

  std::tuple<Table<api::DeviceClass>, Table<api::ResourceSlice>, Table<api::ResourceClaim>,
             Table<api::ResourceClaimTemplate>>
      tables_;
  StringMap<std::vector<std::string>> holders_;  ///< By device. Only others' mistakes give one more than one.
  std::array<std::uint64_t, buckets> revisions_{};
  std::uint64_t version_ = 1;
  bool plays_controller_ = false;
};

}  // namespace berth
