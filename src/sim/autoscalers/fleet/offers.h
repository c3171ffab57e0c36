#pragma once

#include <map>
#include <span>

#include "sim/autoscalers/fleet/node_pool.h"

namespace berth::scaling {

/// Offers are numbered as nodes are, so that the same sets and topologies serve both.
using OfferId = NodeId;
using OfferSet = NodeSet;

/// In ascending order.
inline std::vector<NodeId> members_of(const NodeSet& set) {
  std::vector<NodeId> members;
  members.reserve(set.count());
  std::ranges::copy(set, std::back_inserter(members));
  return members;
}

/// The offers of all pools, with indexes on their labels, and the room that DaemonSets leave on each.
/// Those of a pool have consecutive ids, the cheapest first.
class Offers {
 public:
  Offers(ClusterState& cluster, std::span<const NodePool> pools, std::vector<api::Pod> daemons);

  [[nodiscard]] const Offer& operator[](OfferId id) const { return offers_[index(id)]; }
  [[nodiscard]] const OfferSet& all() const { return all_; }
  [[nodiscard]] OfferSet none() const { return OfferSet(all_.capacity()); }
  [[nodiscard]] OfferSet of_pool(std::size_t pool) const;
  /// Those of the pools whose taints do not forbid a pod with these tolerations.
  [[nodiscard]] const OfferSet& tolerated_by(const Shared<api::Tolerations>& tolerations) const;

  [[nodiscard]] const Topology& topology(const std::string& key) const;
  [[nodiscard]] const OfferSet& select(const api::Requirement& requirement) const;
  [[nodiscard]] OfferSet select(const api::Selector& selector) const;
  /// Those that match any of the terms.
  [[nodiscard]] OfferSet select(const std::vector<api::NodeTerm>& terms) const;
  /// By the node selector and the required affinity.
  [[nodiscard]] OfferSet select(const api::NodeRules& rules) const;

  [[nodiscard]] std::int64_t allocatable(OfferId id, ResourceId resource) const {
    return index(resource) < width_ ? allocatable_[(index(id) * width_) + index(resource)] : 0;
  }
  /// What is left once the DaemonSets that select it have their pods. It may be negative.
  [[nodiscard]] std::int64_t room(OfferId id, ResourceId resource) const {
    return index(resource) < width_ ? room_[(index(id) * width_) + index(resource)] : 0;
  }
  /// What all the DaemonSets ask for that select any offer of the pool, by ResourceId.
  [[nodiscard]] const std::vector<std::int64_t>& overhead_of(std::size_t pool) const { return pools_[pool].overhead; }
  /// The host ports of those.
  [[nodiscard]] const std::vector<api::Port>& ports_of(std::size_t pool) const { return pools_[pool].ports; }
  /// A pod of each DaemonSet.
  [[nodiscard]] const std::vector<api::Pod>& daemons() const { return daemons_; }

 private:
  struct PoolEntry {
    std::size_t first = 0;
    std::size_t end = 0;
    std::vector<api::Taint> taints;
    std::vector<std::int64_t> overhead;
    std::vector<api::Port> ports;
  };

  void charge(ClusterState& cluster, const api::Pod& daemon, const OfferSet& selected);

  std::vector<Offer> offers_;
  std::vector<PoolEntry> pools_;
  std::vector<api::Pod> daemons_;
  OfferSet all_;
  std::size_t width_ = 0;  ///< How many resources the next two have for each offer.
  std::vector<std::int64_t> allocatable_;
  std::vector<std::int64_t> room_;
  mutable std::map<std::string, Topology> topologies_;
  mutable std::map<api::Requirement, OfferSet> selected_;
  mutable std::unordered_map<Shared<api::Tolerations>, OfferSet, absl::Hash<Shared<api::Tolerations>>> tolerated_;
};

}  // namespace berth::scaling
