#pragma once

#include "sim/autoscalers/fleet/fleet.h"

/// The accounts that an estimate keeps of the nodes which it plans.
namespace berth::scaling {

/// What a pool may still add.
class Allowance {
 public:
  Allowance(const ClusterState& cluster, const Fleet& fleet, std::size_t pool);
  /// For any group of nodes.
  Allowance(const NodeTable& nodes, std::span<const NodeId> members, std::size_t most, const api::ResourceList& limits);

  [[nodiscard]] std::size_t nodes() const { return nodes_; }
  [[nodiscard]] bool has_limits() const { return !left_.empty(); }
  /// The resource whose limit `count` more nodes of this capacity would pass. Empty if there is none.
  [[nodiscard]] std::string_view exceeded_by(const api::ResourceList& capacity, std::size_t count = 1) const;
  [[nodiscard]] bool admits(const api::ResourceList& capacity, std::size_t count = 1) const {
    return nodes_ >= count && exceeded_by(capacity, count).empty();
  }
  void take(const api::ResourceList& capacity);

 private:
  std::size_t nodes_;
  FlatMap<Wide> left_;  ///< In thousandths.
};

/// How many nodes each pool has in each zone.
class ZoneSizes {
 public:
  ZoneSizes(const ClusterState& cluster, const Fleet& fleet);

  [[nodiscard]] std::size_t of(const Offer& offer) const {
    const std::size_t* size = find_in(sizes_, std::pair(offer.pool, offer.zone));
    return size != nullptr ? *size : 0;
  }
  void take(const Offer& offer) { ++sizes_[{offer.pool, offer.zone}]; }
  /// Of those that cost least, takes the one whose zone has the fewest nodes. Requires some, the cheapest first.
  const Offer& take_cheapest(std::span<const OfferId> options);

 private:
  const Fleet& fleet_;
  std::map<std::pair<std::size_t, std::string>, std::size_t> sizes_;
};

}  // namespace berth::scaling
