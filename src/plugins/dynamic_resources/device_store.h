#pragma once

#include <array>
#include <map>
#include <string>

#include "base/string_map.h"
#include "plugins/dynamic_resources/claim_holds.h"
#include "state/cluster_state.h"

namespace berth {

template <typename T>
concept DeviceObject =
    std::same_as<T, api::DeviceClass> || std::same_as<T, api::ResourceSlice> || std::same_as<T, api::ResourceClaim> ||
    std::same_as<T, api::ResourceClaimTemplate> || std::same_as<T, api::DeviceTaintRule>;

/// The objects of dynamic resource allocation by key, and the devices that claims hold.
/// Pointers hold until their object changes.
class DeviceStore final : public StateExtension {
 public:
  /// What one of a pod's resourceClaims stands for. With none of the last three, the pod does not need it.
  struct Reference {
    std::string key;
    const api::ResourceClaim* claim = nullptr;
    const api::ResourceClaimTemplate* model = nullptr;  ///< In a simulation, for a claim that is yet to be made.
    std::string obstacle;
  };

  /// What claims hold of a device that allows several allocations.
  struct Shares {
    std::int64_t count = 0;
    FlatMap<Wide> consumed;  ///< In thousandths.

    bool operator==(const Shares&) const = default;
  };

  static constexpr std::uint64_t first_version = 1;

  explicit DeviceStore(ClusterState& cluster) : cluster_(cluster) {}

  [[nodiscard]] const api::Features& features() const { return cluster_.features(); }
  template <DeviceObject T>
  [[nodiscard]] const auto& all() const {
    return std::get<Table<T>>(tables_);
  }
  template <DeviceObject T>
  [[nodiscard]] const T* find(std::string_view key) const {
    return find_in(all<T>(), key);
  }
  [[nodiscard]] Reference look_up(const api::Pod& pod, const api::PodClaim& entry) const;

  /// The claim that a scheduler has made for the pod's extended resources, or null.
  [[nodiscard]] const api::ResourceClaim* extended_claim_of(const api::Meta& pod) const;

  /// Null if it has none.
  [[nodiscard]] const Shares* shares_of(const api::ResourceSlice& slice, const api::Device& device) const;
  /// Whether claims hold all of the device, or some.
  [[nodiscard]] bool is_allocated(const api::ResourceSlice& slice, const api::Device& device) const {
    return holder_of(slice, device) != nullptr || shares_of(slice, device) != nullptr;
  }
  /// The key of a claim that holds the whole device, or null.
  [[nodiscard]] const std::string* holder_of(const api::ResourceSlice& slice, const api::Device& device) const;
  /// Changes when a slice, a class or a taint rule does.
  [[nodiscard]] std::uint64_t version() const { return version_; }
  /// Grows when a device of the slice's pool is taken or freed, and now and then for another pool's. The reference
  /// holds for as long as the table does.
  [[nodiscard]] const std::uint64_t& revision(const api::ResourceSlice& slice) const {
    return revisions_[bucket(slice.pool)];
  }

  /// Stores or, given nothing, removes an object.
  template <DeviceObject T>
  void set(const std::string& key, std::optional<T> object) {
    if constexpr (std::same_as<T, api::ResourceClaim>) {
      rebook(key, find<T>(key), object ? &*object : nullptr);
    } else {
      ++version_;
    }
    cluster_.journal().record(
        [this, key, before = exchange_entry(std::get<Table<T>>(tables_), key, std::move(object))] {
          set(key, before);
        });
  }
  /// For a claim as the API server has it. Returns whether the change could help a pod that waits.
  bool store_claim(api::ResourceClaim claim, bool exists);
  [[nodiscard]] ClaimHolds& holds() { return holds_; }

  bool store(const api::CustomObject& object, bool exists) override;
  void pod_left(PodId pod, NodeId node) override;
  void start_simulation() override { plays_controller_ = true; }
  void check_input(std::vector<std::string>& warnings) const override;
  void copy_node(const std::string& model, const std::string& name) override;
  void copy_pod(const api::Pod& pod, const api::Pod& twin) override;

 private:
  template <typename T>
  using Table = std::map<std::string, T, std::less<>>;

  static constexpr std::size_t buckets = 4096;
  static std::size_t bucket(const std::string& pool) { return StringHash()(pool) % buckets; }
  template <DeviceObject T>
  bool keep(const api::CustomObject& object, bool exists);
  void rebook(const std::string& key, const api::ResourceClaim* before, const api::ResourceClaim* after);
  void book(const std::string& key, const api::AllocatedDevice& device, int sign);
  void file_by_pod(const std::string& key, const api::ResourceClaim* claim, int sign);

  ClusterState& cluster_;
  ClaimHolds holds_;
  std::tuple<Table<api::DeviceClass>, Table<api::ResourceSlice>, Table<api::ResourceClaim>,
             Table<api::ResourceClaimTemplate>, Table<api::DeviceTaintRule>>
      tables_;
  StringMap<std::vector<std::string>> holders_;          ///< By device. Only others' mistakes give one more than one.
  StringMap<Shares> shares_;                             ///< By device.
  StringMap<std::vector<std::string>> extended_claims_;  ///< By the key of the pod that owns them.
  std::array<std::uint64_t, buckets> revisions_{};
  std::uint64_t version_ = first_version;
  /// A simulation has no controller, so claims are made from templates here, and freed when their pods leave.
  bool plays_controller_ = false;
};

/// Requires a state that DynamicResources has extended.
inline const DeviceStore& devices_of(const ClusterState& cluster) { return *cluster.find_extension<DeviceStore>(); }

}  // namespace berth
