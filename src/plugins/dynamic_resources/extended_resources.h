#pragma once

#include <map>

#include "plugins/dynamic_resources/device_store.h"

/// Extended resources, such as nvidia.com/gpu, that the devices of a class meet on a node with no device plugin.
namespace berth::plugins::devices {

/// Null if there is none, or if the feature is off.
const api::DeviceClass* class_for(const DeviceStore& table, std::string_view resource);

/// Tells the kubelet which request's devices a container gets.
struct RequestMapping {
  std::string container;
  std::string resource;
  std::string request;
};

/// The claim that stands for some of a pod's extended resources.
struct ExtendedClaim {
  api::DeviceClaim wishes;
  std::vector<RequestMapping> mappings;

  /// Adds the requests for one resource.
  void add(const api::Containers& containers, const std::string& resource, const std::string& class_name);
};

/// The same for every attempt at one pod, so that no attempt can leave a second claim behind.
std::string extended_claim_name(const api::Meta& pod);

/// Counts a class's devices as its resource, for the scores by allocation.
class DeviceTotals final : public StateExtension {
 public:
  explicit DeviceTotals(ClusterState& cluster) : cluster_(cluster) {}

  bool store(const api::CustomObject& /*object*/, bool /*exists*/) override { return false; }
  const ResourceColumns* with_provided(ResourceId resource) override;

 private:
  struct Member {
    const api::ResourceSlice* slice;
    const api::Device* device;
    std::vector<NodeId> nodes;
  };

  struct Totals {
    std::uint64_t version = 0;
    std::vector<Member> members;
    ResourceColumns columns;
  };

  [[nodiscard]] std::vector<Member> members_of(const api::DeviceClass& device_class) const;

  const ClusterState& cluster_;
  std::map<ResourceId, Totals> totals_;
};

}  // namespace berth::plugins::devices
