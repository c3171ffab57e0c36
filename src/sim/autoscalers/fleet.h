#pragma once

#include <map>
#include <vector>

#include "sim/autoscalers/node_pools.h"
#include "sim/simulated_cluster.h"

namespace berth::sizing {

/// A pool and one of its zones, by their positions.
struct Offer {
  std::size_t pool = 0;
  std::size_t zone = 0;

  auto operator<=>(const Offer&) const = default;
};

/// The nodes of the pools, as they come and go. A Transaction can undo all that it does.
class Fleet {
 public:
  Fleet(SimulatedCluster& simulated, const NodePools& pools);

  [[nodiscard]] const NodePools& pools() const { return pools_; }
  /// Each node that is in a pool, with that pool's position.
  [[nodiscard]] const std::map<NodeId, std::size_t>& members() const { return members_; }
  [[nodiscard]] std::size_t size_of(std::size_t pool) const { return sizes_[pool]; }
  /// Of the pools that can grow. Within each, the zone where it has the fewest nodes comes first.
  [[nodiscard]] std::vector<Offer> offers() const;
  [[nodiscard]] double price_per_hour() const;

  /// The node comes with the pods that DaemonSets would put on it.
  NodeId add(Offer offer);
  /// Adds what pools lack of their minNodes.
  std::vector<NodeId> top_up();
  /// Call once the node has left the cluster.
  void forget(NodeId node);

 private:
  void enrol(NodeId node, std::optional<std::size_t> pool);
  [[nodiscard]] std::vector<Offer> offers_of(std::size_t pool) const;

  ClusterState& cluster_;
  const NodePools& pools_;
  std::vector<api::Pod> daemons_;
  std::map<NodeId, std::size_t> members_;
  std::vector<std::size_t> sizes_;
  std::vector<std::size_t> serials_;
};

}  // namespace berth::sizing
