#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/meta.h"
#include "api/placement.h"
#include "api/quantity.h"

/// The objects of resource.k8s.io/v1. Drivers' configuration is not kept: it is copied when an allocation is written.
namespace berth::api {

inline constexpr std::size_t most_devices_per_claim = 32;

struct DeviceAttribute {
  enum class Type : std::uint8_t { integer, boolean, text, version };

  Type type = Type::text;
  std::string text;

  bool operator==(const DeviceAttribute&) const = default;
};

/// The keys of its maps are all "domain/name".
struct Device {
  std::string name;
  FlatMap<DeviceAttribute> attributes;
  ResourceList capacity;
  bool is_usable = true;  ///< Not if it has taints, counters or binding conditions, which are alpha.
};

struct ResourceSlice {
  static constexpr std::string_view kind = "ResourceSlice";

  Meta meta;
  std::string driver;
  std::string pool;
  std::int64_t generation = 0;
  std::int64_t slices_in_pool = 1;
  // At most one of these three.
  std::string node_name;
  std::vector<NodeTerm> node_terms;
  bool on_all_nodes = false;
  std::vector<Device> devices;
};

struct DeviceClass {
  static constexpr std::string_view kind = "DeviceClass";

  Meta meta;
  std::vector<std::string> selectors;
  bool has_configuration = false;
};

/// One way to meet a request.
struct DeviceOption {
  std::string name;  ///< "request", or "request/subrequest".
  std::string class_name;
  std::vector<std::string> selectors;
  std::int64_t count = 1;  ///< Zero for all that match.
  bool is_admin = false;   ///< It may have devices that are in use, and keeps them from no one.

  /// Whether a constraint or a configuration that lists these requests is about this one.
  [[nodiscard]] bool is_among(const std::vector<std::string>& requests) const;
  bool operator==(const DeviceOption&) const = default;
};

struct DeviceConstraint {
  std::vector<std::string> requests;
  std::string attribute;  ///< Which their devices must all have, and with one value.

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

  bool operator==(const AllocatedDevice&) const = default;
};

struct Allocation {
  std::vector<AllocatedDevice> devices;
  std::vector<NodeTerm> node_terms;  ///< Where they can be used. Empty for everywhere.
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
};

struct ResourceClaimTemplate {
  static constexpr std::string_view kind = "ResourceClaimTemplate";

  Meta meta;
  Shared<DeviceClaim> wishes;
};

}  // namespace berth::api
