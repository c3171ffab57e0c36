#pragma once

#include <map>

#include "plugins/dynamic_resources/device_store.h"
#include "plugins/gpus/gpu.h"

namespace berth::gpus {

/// The GPUs of ResourceSlices, and what resource claims ask of them, in the terms of the other GPUs. DynamicResources
/// has the last word on what fits. A driver is one of GPUs if its name starts with "gpu.".
class ClaimedGpus {
 public:
  struct Source {
    const api::ResourceSlice* slice;
    const api::Device* device;

    [[nodiscard]] std::string model() const;
    [[nodiscard]] bool is_mig() const;
  };

  /// What a pod's claims ask for.
  struct Wish {
    GpuRequests requests;
    std::vector<std::string> selectors;  ///< Of the first request, with its class's.
  };

  enum class Claims : std::uint8_t { all, unallocated };

  explicit ClaimedGpus(const ClusterState& cluster) : cluster_(cluster) {}

  /// Without MIG instances.
  [[nodiscard]] const NodeGpus& on(NodeId node) const;
  /// Those of on(), in their order, and then the MIG instances.
  [[nodiscard]] std::span<const Source> sources_on(NodeId node) const;
  /// A device with consumable capacity is as full as the capacity of which most is taken.
  [[nodiscard]] Gpu state_of(const Source& source) const;

  /// Of a request with several options, the first counts.
  [[nodiscard]] Wish wish_of(const api::Pod& pod, Claims claims) const;
  /// The nodes that have a GPU which passes all of these.
  [[nodiscard]] const NodeSet& nodes_for(const std::vector<std::string>& selectors) const {
    return match(selectors).nodes;
  }
  /// Among sources_on() its node.
  [[nodiscard]] std::vector<std::size_t> devices_of(const PodRecord& pod) const;

  /// Changes when the GPUs that there are may have.
  [[nodiscard]] std::uint64_t version() const;
  /// Grows with version(), and when one of the node's is taken or freed.
  [[nodiscard]] std::uint64_t revision(NodeId node) const;

 private:
  struct Stock {
    std::vector<Source> sources;
    std::vector<const std::uint64_t*> revisions;  ///< Of their pools.
    NodeGpus gpus{.sharing = Sharing::claimed};
    std::uint64_t counted = 0;  ///< The revision that `gpus` is of.
  };

  struct Match {
    NodeSet nodes;
    std::optional<Source> sample;    ///< By which requests are sized. If some allow sharing, it is one of those.
    std::int64_t beside_sample = 0;  ///< How many pass on its node.
  };

  [[nodiscard]] const DeviceStore* store() const { return cluster_.find_extension<DeviceStore>(); }
  /// Null for a node that has none.
  [[nodiscard]] Stock* stock_on(NodeId node) const;
  void take_stock() const;
  [[nodiscard]] const Match& match(const std::vector<std::string>& selectors) const;
  void add_request(const api::DeviceOption& option, Wish& wish) const;

  const ClusterState& cluster_;
  mutable std::uint64_t stocked_ = 0;  ///< The version that the next two are of.
  mutable std::vector<Stock> stocks_;
  mutable std::map<std::vector<std::string>, Match> matches_;
};

}  // namespace berth::gpus
