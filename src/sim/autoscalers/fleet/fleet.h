#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>

#include "sim/autoscalers/fleet/catalog.h"
#include "sim/autoscalers/fleet/offers.h"
#include "sim/workload_name.h"

namespace berth {
class SimulatedCluster;
}

namespace berth::scaling {

/// What some nodes cost.
struct Price {
  double per_hour = 0;       ///< Of those that have a price.
  std::size_t unpriced = 0;  ///< How many have none.

  Price& operator+=(std::optional<double> node) {
    per_hour += node.value_or(0);
    unpriced += node ? 0 : 1;
    return *this;
  }
};

/// The pools and their nodes, as those come and go. A node is in the first pool that claims it.
/// A Transaction can undo all but the setting up.
class Fleet {
 public:
  /// No simulation adds more nodes than this.
  static constexpr std::size_t most_launches = 20'000;

  explicit Fleet(SimulatedCluster& simulated);

  // Setting up, once the input's nodes are in the state.
  [[nodiscard]] Catalog& catalog() { return catalog_; }
  void survey();
  std::size_t add_pool(NodePool pool);

  [[nodiscard]] const Catalog& catalog() const { return catalog_; }
  [[nodiscard]] const Zones& zones() const { return zones_; }
  [[nodiscard]] const std::vector<NodePool>& pools() const { return pools_; }
  /// Valid until a pool or a DaemonSet changes.
  [[nodiscard]] const Offers& offers() const;
  /// All but those that an outage has taken away.
  [[nodiscard]] OfferSet available() const;
  /// Whether an outage keeps a node with these labels from joining.
  [[nodiscard]] bool is_lost(const api::Labels& node) const {
    return std::ranges::any_of(outages_, [&](const api::Selector& outage) { return outage.matches(node); });
  }
  [[nodiscard]] bool has_prices() const;

  [[nodiscard]] std::optional<std::size_t> pool_of(NodeId node) const;
  /// Valid until a node changes.
  [[nodiscard]] const std::vector<NodeId>& members(std::size_t pool) const;
  /// The nodes that are in no pool.
  [[nodiscard]] std::vector<NodeId> unpooled() const;
  [[nodiscard]] std::optional<double> price_of(NodeId node) const;
  /// As Offer::cost.
  [[nodiscard]] double cost_of(NodeId node) const;
  /// Of all nodes.
  [[nodiscard]] Price price() const;
  [[nodiscard]] double cost() const;
  /// Null for a node of the input.
  [[nodiscard]] const Launch* launch_of(NodeId node) const;
  /// The nodes that have been added and are still there, the oldest first.
  [[nodiscard]] std::vector<NodeId> launched() const;
  [[nodiscard]] std::size_t launch_count() const { return launches_.size(); }

  NodeId add(Launch launch);
  /// The pods that are on it go too.
  void remove(NodeId node);
  void replace_pool(std::size_t position, NodePool pool);
  /// From now on, no new node can have labels that this selects.
  void lose(api::Selector outage);
  /// Call when their pods have changed.
  void reread_daemon_sets() { exchange_offers(nullptr); }

 private:
  /// What follows from a node's labels.
  struct Standing {
    std::optional<std::size_t> pool;
    std::optional<double> price;
  };
  struct Entry {
    std::size_t serial = 0;
    Launch launch;
  };

  [[nodiscard]] Standing standing_of(NodeId node) const;
  void exchange_offers(std::shared_ptr<const Offers> offers);
  void exchange_launch(const std::string& node, std::optional<Entry> entry);
  void forget_members();

  SimulatedCluster& simulated_;
  ClusterState& cluster_;
  Catalog catalog_;
  Zones zones_;
  std::map<WorkloadName, api::Pod> first_daemons_;  ///< A what-if may remove every pod of a DaemonSet.
  std::vector<NodePool> pools_;
  std::vector<api::Selector> outages_;
  std::map<std::string, Entry> launches_;       ///< By the node's name.
  std::map<std::string, std::size_t> serials_;  ///< By the pool's name.
  std::size_t last_serial_ = 0;
  mutable std::shared_ptr<const Offers> offers_;
  mutable absl::flat_hash_map<Shared<api::Labels>, Standing> standings_;
  mutable std::vector<std::vector<NodeId>> members_;
  mutable std::uint64_t members_version_ = 0;
  mutable std::pair<std::uint64_t, Price> price_;  ///< With the version of the nodes that it is for.
};

}  // namespace berth::scaling
