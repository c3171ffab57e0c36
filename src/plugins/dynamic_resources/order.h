#pragma once

#include "plugins/dynamic_resources/device_index.h"

namespace berth::plugins::devices {

/// One of a pod's claims that has no devices yet.
struct OpenClaim {
  std::string key;
  Shared<api::DeviceClaim> wishes;
};

struct Option {
  const api::DeviceOption* wish;
  std::size_t claim;
  std::vector<std::shared_ptr<Test>> tests;  ///< Its class's, and then its own.
  std::size_t class_tests = 0;
  std::vector<const api::DeviceConstraint*> constraints;

  /// Nothing for an error.
  [[nodiscard]] std::optional<bool> matches(const Offer& offer) const;
};

/// All the requests of those claims, each as its options. It serves any claims with the same wishes, and must not
/// outlive them.
using Order = std::vector<std::vector<Option>>;

/// What a node scores for meeting a request with the option of this name: the earlier in firstAvailable, the more.
std::size_t preference_for(const api::DeviceClaim& wishes, std::string_view option);

/// The error is a reason not to try the pod on any node.
Result<Order> make_order(std::span<const OpenClaim> claims, const DeviceStore& table, DeviceIndex& inventory);

/// "claim ns/a: selector #0", or the same of a class.
std::string name_of_test(const Option& option, std::size_t position, std::span<const OpenClaim> claims);

}  // namespace berth::plugins::devices
