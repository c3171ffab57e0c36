#pragma once

#include <span>

#include "state/cluster_state.h"

/// An estimate puts pods on nodes on paper, as an autoscaler does before it asks for any. It changes nothing.
namespace berth::scaling {

/// Pods that are alike. Valid while they stay as they are.
struct Batch {
  const PodShape* shape = nullptr;
  std::vector<Demand> demands;  ///< Those that must be free.
  std::vector<PodId> pods;

  [[nodiscard]] std::int64_t asked(ResourceId resource) const { return demand_for(demands, resource).asked; }
};

/// In the order in which each first comes.
std::vector<Batch> batches_of(const ClusterState& cluster, std::span<const PodId> pods);

/// Where a pod's volumes let it run: on a node that matches some term of each entry.
std::vector<std::vector<api::NodeTerm>> volume_terms(const ClusterState& cluster, const api::Pod& pod);

bool any_collide(std::span<const api::Port> some, std::span<const api::Port> others);

/// What an estimate has put on one node.
class Load {
 public:
  [[nodiscard]] std::int64_t operator[](ResourceId resource) const {
    return index(resource) < used_.size() ? used_[index(resource)] : 0;
  }
  /// Whether one more of these pods fits. `room` gives what the node had free of a resource before.
  template <typename Room>
  [[nodiscard]] bool has_room_for(const Batch& batch, const Room& room) const {
    return std::ranges::all_of(batch.demands, [&](const Demand& demand) {
      return Wide{demand.asked} + (*this)[demand.resource] <= room(demand.resource);
    });
  }
  [[nodiscard]] bool has_ports_for(const Batch& batch) const { return !any_collide(batch.shape->host_ports, ports_); }

  void add(const Batch& batch);

 private:
  std::vector<std::int64_t> used_;  ///< By ResourceId.
  std::vector<api::Port> ports_;
};

}  // namespace berth::scaling
