#pragma once

#include <absl/container/flat_hash_map.h>

#include "plugins/gpus/claimed_gpus.h"
#include "state/cluster_state.h"

namespace berth::gpus {

/// Which pods have which GPUs. A pod that runs has the devices that KAI or HAMi recorded on it. Any other gets the
/// tightest that fit, unless a plugin chooses. The devices of a resource claim are those of its allocation.
class GpuLedger final : public StateExtension {
 public:
  explicit GpuLedger(ClusterState& cluster) : cluster_(cluster), claimed_(cluster) {}

  /// The GPUs that the node lists as a resource.
  [[nodiscard]] const NodeGpus& on(NodeId node) const;
  [[nodiscard]] const ClaimedGpus& claimed() const { return claimed_; }
  /// The first or, if there are none, the second.
  [[nodiscard]] const NodeGpus& any_on(NodeId node) const {
    return on(node).devices.empty() ? claimed_.on(node) : on(node);
  }
  /// Empty for a pod that has no node, or no device there.
  [[nodiscard]] std::span<const Seat> seats_of(PodId pod) const;
  /// Whether free GPUs can be fewer than the nodes' resources say.
  [[nodiscard]] bool has_shares() const { return shares_ > 0 || has_hami_; }
  /// Whether it matters which device a pod has.
  [[nodiscard]] bool is_in_use() const { return has_shares() || is_asked_for_; }
  /// Otherwise the cluster is live, and nothing keeps a pod to the share that berth would count for it.
  [[nodiscard]] bool is_simulated() const { return is_simulated_; }

  void ask_for_devices() { is_asked_for_ = true; }
  /// Moves a pod that has just been placed, and has a part of one device, to another device of its node.
  void reseat(PodId pod, std::size_t device);

  bool store(const api::CustomObject& /*object*/, bool /*exists*/) override { return false; }
  void node_changed(NodeId node) override;
  void count_pod(PodId pod, int sign) override;
  void pod_added(PodId pod) override;
  void start_simulation() override { is_simulated_ = true; }

 private:
  /// It is kept when the pod leaves, so that undoing that gives it the same devices.
  struct Holding {
    NodeId node{};
    Seats seats;
    bool is_counted = false;
  };

  void seat(PodId pod, NodeId node, GpuRequests requests);
  [[nodiscard]] bool can_return(const Holding& holding, NodeId node, const GpuRequests& requests) const;
  void count(Holding& holding, int sign);
  void remember(PodId pod, std::optional<Holding> holding);

  ClusterState& cluster_;
  ClaimedGpus claimed_;
  std::vector<NodeGpus> nodes_;
  absl::flat_hash_map<PodId, Holding> holdings_;
  std::int64_t shares_ = 0;
  bool has_hami_ = false;
  bool is_asked_for_ = false;
  bool is_simulated_ = false;
};

}  // namespace berth::gpus
