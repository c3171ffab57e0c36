#pragma once

#include "sim/kueue/entry.h"
#include "sim/kueue/quota_tree.h"
#include "sim/simulated_cluster.h"

namespace berth::kueue {

/// Gives the applied workloads of a namespace its LocalQueue `default`, unless they name another.
void apply_default_queues(api::Input& input);

/// Which pods are admitted together, as Kueue's integrations decide it.
class Entries {
 public:
  Entries(const SimulatedCluster& cluster, QuotaTree& tree) : cluster_(cluster), tree_(tree) {}

  /// Takes the input's Workloads, and reserves their quota. Call once the present state is in.
  void read(const api::Input& input);

  /// The queue that a pod which is being made would wait in. Empty if none. `maker` is null for a bare pod.
  [[nodiscard]] std::string queue_of(const api::Meta& pod, const api::Workload* maker) const;
  /// For such a pod, once it is in the state.
  Entry& add(PodId pod, const api::Workload* maker);
  /// For a pod that is about to leave, and that its controller will make again.
  void await_successor(PodId pod);
  /// Call before a pod leaves the state. Returns whether it was of an entry.
  bool forget(PodId pod);

  [[nodiscard]] std::map<std::string, Entry>& all() { return entries_; }
  [[nodiscard]] const std::map<std::string, Entry>& all() const { return entries_; }
  /// Null for a pod of none.
  [[nodiscard]] const Entry* of(PodId pod) const;
  [[nodiscard]] std::vector<PodSet> pod_sets_of(const Entry& entry) const;
  void release_quota(Entry& entry);
  /// Whether pods of a queue run, and the input has no Workload to say what quota they hold.
  [[nodiscard]] bool lacks_workloads() const { return lacks_workloads_; }

 private:
  [[nodiscard]] std::string key_of(const api::Meta& pod, const api::Workload* maker) const;
  [[nodiscard]] std::string flaw_of(const ClusterQueue& queue) const;
  void find_cluster_queue(Entry& entry, const std::string& namespace_name) const;
  void add_stored(const Workload& workload, const std::multimap<std::string, PodId>& pods_by_job);

  const SimulatedCluster& cluster_;
  QuotaTree& tree_;
  std::map<std::string, Entry> entries_;
  std::map<PodId, std::string> keys_;
  std::uint64_t serials_ = 0;
  bool lacks_workloads_ = false;
};

}  // namespace berth::kueue
