#pragma once

#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "api/meta.h"
#include "api/placement.h"
#include "api/quantity.h"
#include "api/taint.h"

/// The objects of resource.k8s.io. Drivers' configuration is not kept: it is copied when an allocation is written.
namespace berth::api {

inline constexpr std::size_t most_devices_per_claim = 32;
inline constexpr std::size_t most_options_per_request = 8;
inline constexpr std::string_view extended_claim_annotation = "resource.kubernetes.io/extended-resource-claim";

struct DeviceAttribute {
  enum class Type : std::uint8_t { integer, boolean, text, version };

  Type type = Type::text;
  std::string text;

  bool operator==(const DeviceAttribute&) const = default;
};

/// The nodes that can use a slice's devices, or one device. It has at most one of the three.
struct DeviceReach {
  std::string node_name;
  std::vector<NodeTerm> node_terms;
  bool on_all_nodes = false;
};

/// How much a device has of something, and the portions in which claims can have it.
struct DeviceCapacity {
  Quantity value;
  std::optional<Quantity> usual;  ///< For a request that names no amount.
  std::vector<Quantity> valid_values;
  std::optional<Quantity> least;
  std::optional<Quantity> most;
  std::optional<Quantity> step;

  /// The portion for a request, which is null if it names no amount. Nothing if no portion is large enough.
  [[nodiscard]] std::optional<Quantity> portion_for(const Quantity* requested) const;
  bool operator==(const DeviceCapacity&) const = default;
};

/// The types of the conditions, in a claim's status, that tell when a device is ready for its pod to be bound.
struct BindingConditions {
  std::vector<std::string> success;
  std::vector<std::string> failure;
};

struct Device {
  std::string name;
  // For selectors, by "domain/name".
  FlatMap<DeviceAttribute> attributes;
  ResourceList capacity;

  FlatMap<DeviceCapacity> portions;  ///< The same capacities for requests, which must spell them as the device does.
  ResourceList counters;             ///< What it takes of its pool's while it is allocated, by "set/name".
  std::vector<Taint> taints;         ///< Those that have an effect.
  BindingConditions binding_conditions;
  DeviceReach reach;  ///< In a slice with perDeviceNodeSelection.
  bool allows_sharing = false;
  bool binds_to_node = false;
  bool is_understood = true;  ///< Otherwise it has a field that berth does not know, and is never allocated.
};

struct ResourceSlice {
  static constexpr std::string_view kind = "ResourceSlice";

  Meta meta;
  std::string driver;
  std::string pool;
  std::int64_t generation = 0;
  std::int64_t slices_in_pool = 1;
  DeviceReach reach;
  bool reaches_by_device = false;
  std::vector<Device> devices;
  std::vector<std::string> counter_sets;
  ResourceList counters;  ///< By "set/name".

  [[nodiscard]] const DeviceReach& reach_of(const Device& device) const {
    return reaches_by_device ? device.reach : reach;
  }
};

struct DeviceClass {
  static constexpr std::string_view kind = "DeviceClass";

  Meta meta;
  std::vector<std::string> selectors;
  bool has_configuration = false;
  std::string extended_resource;
};

struct DeviceTaintRule {
  static constexpr std::string_view kind = "DeviceTaintRule";

  Meta meta;
  std::optional<Taint> taint;  ///< Missing if it has no effect.
  bool has_selector = false;
  // Each is empty for any.
  std::string driver;
  std::string pool;
  std::string device;
};

/// One way to meet a request.
struct DeviceOption {
  std::string name;  ///< "request", or "request/subrequest".
  std::string class_name;
  std::vector<std::string> selectors;
  std::int64_t count = 1;  ///< Zero for all that match.
  bool is_admin = false;   ///< It may have devices that are in use, and keeps them from no one.
  ResourceList capacity;
  Tolerations tolerations;

  /// Whether a constraint or a configuration that lists these requests is about this one.
  [[nodiscard]] bool is_among(const std::vector<std::string>& requests) const;
  bool operator==(const DeviceOption&) const = default;
};

struct DeviceConstraint {
  std::vector<std::string> requests;
  std::string attribute;     ///< Which their devices must all have.
  bool is_distinct = false;  ///< Each with a value of its own. Otherwise all with one value.

  bool operator==(const DeviceConstraint&) const = default;
};

struct DeviceClaim {
  std::vector<std::vector<DeviceOption>> requests;  ///< Each has its options in order of preference.
  std::vector<DeviceConstraint> constraints;
  std::string flaw;  ///< What berth does not understand of it.

  bool operator==(const DeviceClaim&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const DeviceClaim& wishes) {
    for (const std::vector<DeviceOption>& options : wishes.requests) {
      for (const DeviceOption& option : options) {
        state = H::combine(std::move(state), option.class_name, option.selectors, option.count);
      }
    }
    return H::combine(std::move(state), wishes.constraints.size());
  }
};

struct AllocatedDevice {
  std::string request;  ///< The option's name.
  std::string driver;
  std::string pool;
  std::string device;
  bool is_admin = false;
  std::string share_id;   ///< Empty unless others may have the device too.
  ResourceList consumed;  ///< By such a share.
  BindingConditions binding_conditions;

  [[nodiscard]] std::string key() const { return driver + "/" + pool + "/" + device; }
  /// The rest follows from these.
  bool operator==(const AllocatedDevice& other) const {
    return std::tie(request, driver, pool, device, is_admin, share_id) ==
           std::tie(other.request, other.driver, other.pool, other.device, other.is_admin, other.share_id);
  }
};

struct Allocation {
  std::vector<AllocatedDevice> devices;
  std::vector<NodeTerm> node_terms;  ///< Where they can be used. Empty for everywhere.
  Time made = not_yet;
};

/// An entry of reservedFor.
struct Consumer {
  std::string name;
  std::string uid;

  /// A pod that is being applied has no uid.
  [[nodiscard]] bool is(const Meta& pod) const { return name == pod.name && (uid == pod.uid || pod.uid.empty()); }
  bool operator==(const Consumer&) const = default;
};

struct ResourceClaim {
  static constexpr std::string_view kind = "ResourceClaim";

  Meta meta;
  std::string version;    ///< metadata.resourceVersion.
  std::string owner_uid;  ///< Of its controller.
  Shared<DeviceClaim> wishes;
  std::optional<Allocation> allocation;
  std::vector<Consumer> consumers;
  FlatMap<std::vector<std::string>> true_conditions;  ///< Their types, by the device's key.
  bool is_for_extended_resources = false;             ///< A scheduler has made it for the pod that owns it.

  /// Whether the drivers have made its devices ready for a pod. It is an error if one of them has failed to.
  [[nodiscard]] Result<bool> is_ready_to_bind() const;
};

struct ResourceClaimTemplate {
  static constexpr std::string_view kind = "ResourceClaimTemplate";

  Meta meta;
  Shared<DeviceClaim> wishes;
};

}  // namespace berth::api
