#pragma once

#include <array>
#include <chrono>

#include "framework/plugin.h"
#include "plugins/dynamic_resources/extended_resources.h"
#include "plugins/dynamic_resources/search.h"

namespace berth::plugins::devices {

/// A pod's resourceClaims, by how far they have got.
struct StatedClaims {
  std::vector<const api::ResourceClaim*> allocated;
  std::vector<OpenClaim> open;
  std::optional<MissingObject> missing;

  StatedClaims() = default;
  StatedClaims(const DeviceStore& table, const api::Pod& pod);
};

bool is_reserved(const api::ResourceClaim& claim, const api::Meta& pod);

/// The pod's extended resources that some class can meet.
std::vector<ResourceId> provided_resources(const CycleState& cycle);

/// What the claims of one pod at a time can get on each node. It is valid until the next prepare().
class PodClaims {
 public:
  using Outcomes = std::array<NodeSet, Search::outcomes>;

  /// The claims as they would be with the pod on one node.
  struct Settlement {
    std::vector<api::ResourceClaim> claims;
    std::size_t newly_allocated = 0;       ///< They come first.
    std::vector<RequestMapping> mappings;  ///< If the last of those is for its extended resources.
  };

  /// The error says why the pod can go nowhere.
  Result<> prepare(const CycleState& cycle);

  [[nodiscard]] const std::vector<const api::ResourceClaim*>& allocated() const { return stated_.allocated; }
  /// A node is searched again only when its devices change hands.
  const Outcomes& search_all(const ClusterState& cluster);
  [[nodiscard]] const Outcomes& outcomes() const { return outcomes_; }
  [[nodiscard]] Search search_on(const ClusterState& cluster, NodeId node) const;
  /// Sets each node's raw score. Call after search_all().
  void rate(std::span<double> scores) const;
  /// Nothing if the node has no devices for them.
  [[nodiscard]] std::optional<Settlement> settle(const CycleState& cycle, NodeId node) const;

 private:
  /// The outcome on every node for any claims with some wishes.
  struct Survey {
    std::vector<Shared<api::DeviceClaim>> wishes;  ///< Which the order points into.
    Order order;
    std::vector<std::uint64_t> revisions;
    std::vector<std::uint32_t> preferences;
    Outcomes by_outcome;
  };

  /// The nodes on which the pod has the same claims. They differ in which extended resources a device plugin offers.
  struct NodeGroup {
    NodeSet nodes;
    ExtendedClaim extended;
    std::vector<OpenClaim> open;
    std::shared_ptr<Survey> survey;
  };

  void group_nodes(const CycleState& cycle);
  Result<> find_survey(const ClusterState& cluster, NodeGroup& group);
  [[nodiscard]] const NodeGroup& group_of(NodeId node) const;

  DeviceIndex inventory_;
  SlotCache<std::vector<Shared<api::DeviceClaim>>, std::shared_ptr<Survey>> surveys_{256};
  StatedClaims stated_;
  bool has_provided_resources_ = false;
  std::vector<NodeGroup> groups_;
  Outcomes outcomes_;
};

}  // namespace berth::plugins::devices
