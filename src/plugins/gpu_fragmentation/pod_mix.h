#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include "plugins/gpus/gpu_ledger.h"

namespace berth::gpus {

/// All that decides where a pod can have its GPUs.
struct GpuPod {
  std::int64_t cpu = 0;
  std::int64_t memory = 0;
  GpuRequests requests;
  Shared<api::NodeRules> node_rules;
  Shared<api::Tolerations> tolerations;
  std::vector<std::string> selectors;  ///< On the devices of a claim.

  static GpuPod of(const PodShape& pod, const ResourceTable& resources);
  /// Takes the requests of a pod's claims, unless it has others.
  void add(ClaimedGpus::Wish wish);
  bool operator==(const GpuPod&) const = default;

  template <typename H>
  friend H AbslHashValue(H state, const GpuPod& pod) {
    return H::combine(std::move(state), pod.cpu, pod.memory, pod.requests, pod.node_rules, pod.tolerations,
                      pod.selectors);
  }
};

/// What one node has free.
struct FreeRoom {
  NodeId node{};
  std::int64_t cpu = 0;
  std::int64_t memory = 0;
  Gpus devices;
};

/// The pods that the cluster gets, learnt from those that run or wait, and how much GPU a node wastes for them.
class PodMix final : public StateExtension {
 public:
  explicit PodMix(ClusterState& cluster) : cluster_(cluster), ledger_(cluster.extend<GpuLedger>()) {}

  /// Learns from what has changed. The result changes when waste() may have. Counts are rounded, so that a few more
  /// pods mostly leave it as it was.
  std::uint64_t refresh();

  /// In GPUs. It is the idle GPU that a typical pod could not use, and that which the idle CPU could not feed.
  [[nodiscard]] double waste(const FreeRoom& room) const;

  bool store(const api::CustomObject& /*object*/, bool /*exists*/) override { return false; }
  void count_pod(PodId pod, int sign) override;
  void node_changed(NodeId /*node*/) override { ++node_changes_; }

 private:
  struct Known {
    std::int64_t count = 0;
    std::optional<std::uint64_t> surveyed;  ///< At which of the `node_changes_` the next two were found.
    NodeSet allowed;
    double gpus_within_reach = 0;  ///< On the nodes that could take it if they were empty.
  };

  struct Typical {
    GpuPod pod;
    double weight = 0;
    NodeSet allowed;

    bool operator==(const Typical&) const = default;
  };

  void count(const GpuPod& kind, int sign);
  void count_claimants();
  void survey(const GpuPod& pod, Known& known) const;

  ClusterState& cluster_;
  const GpuLedger& ledger_;
  absl::flat_hash_map<GpuPod, Known> known_;
  /// A pod's claims may come after it and go before it, so it is counted late, and remembered as it was counted.
  absl::flat_hash_map<PodId, GpuPod> claimants_;
  absl::flat_hash_set<PodId> uncounted_claimants_;
  std::uint64_t claimed_version_ = 0;
  Wide other_cpu_ = 0;        ///< Of the pods that need no GPU.
  std::uint64_t digest_ = 0;  ///< Of the counts. Placing a pod leaves it as it was.
  std::uint64_t node_changes_ = 0;
  std::tuple<std::uint64_t, double, std::uint64_t> learnt_from_;

  std::vector<Typical> typical_;
  std::array<double, 2> cpu_per_gpu_{};  ///< Of the pods with GPUs, and of all pods.
  std::uint64_t version_ = 1;
};

}  // namespace berth::gpus
