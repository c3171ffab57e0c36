#pragma once

#include "sim/kueue/entries.h"
#include "sim/kueue/topology_placement.h"

namespace berth::kueue {

/// Kueue in a SimulatedCluster. A pod that names a queue is made at once, and held until its Workload is admitted, so
/// that reports have a pod to speak of. Like the controllers, it stands still while a Transaction is open.
class Queues {
 public:
  struct Eviction {
    PodId victim;
    PodId preemptor;
  };

  /// What one round has done.
  struct Step {
    std::vector<PodId> changed;       ///< They have been released, or are held for another reason.
    std::vector<Eviction> evictions;  ///< For the caller to carry out.
  };

  /// How many more pods like one that was admitted its ClusterQueue has quota for.
  struct Headroom {
    std::size_t copies = 0;
    std::string limit;
  };

  explicit Queues(SimulatedCluster& cluster) : cluster_(cluster), entries_(cluster, tree_) {}

  /// Call once the present state is in.
  Result<> set_up(const api::Input& input);
  /// For a pod that has just been made, and has no node. `maker` is null for a bare one.
  void intercept(PodId pod, const api::Workload* maker);
  /// For a pod that is about to leave, and that its controller will make again. Its Workload keeps its quota.
  void await_successor(PodId pod) { entries_.await_successor(pod); }
  /// Call before a pod leaves the state.
  void forget(PodId pod) { has_more_room_ = entries_.forget(pod) || has_more_room_; }

  /// Admits what it can before the scheduler must have its turn. Call when that has nothing to do.
  Step admit();

  /// For a replica of these pods. Nothing if they are in no queue, or if that cannot be told; the workload, which may
  /// be null, is then among the unjudged.
  [[nodiscard]] std::optional<Headroom> headroom(const api::Workload* workload, std::span<const PodId> replica);
  void report(std::vector<UncreatedPods>& not_created) const;
  /// The workloads of which it cannot tell whether they are admitted, each with why.
  [[nodiscard]] const std::map<WorkloadName, std::string>& unjudged() const { return unjudged_; }
  /// Says how an admitted pod got its quota. Empty for any other.
  [[nodiscard]] std::string admission_of(PodId pod) const;

 private:
  /// The entries that wait in one ClusterQueue, with the next one last.
  using Line = std::vector<Entry*>;

  struct Bid {
    Entry* entry = nullptr;
    std::vector<PodSet> pod_sets;
    Assignment assignment;
  };

  [[nodiscard]] std::map<std::string, Line> line_up(Step& step);
  [[nodiscard]] Bid bid_of(Entry& entry);
  /// The next of each line, in the order in which they are tried.
  [[nodiscard]] std::vector<Entry*> heads_of(const std::map<std::string, Line>& lines);
  /// Takes the head that has had its turn out of its line.
  void move_up(const Entry& head, std::map<std::string, Line>& lines, Step& step);
  /// Returns whether the scheduler must have its turn before the next.
  bool settle(const Bid& bid, Step& step);
  Result<Ties> try_topology(const Bid& bid, std::span<Entry* const> victims);
  void release(const Bid& bid, const Ties& ties);
  void park(Entry& entry, const std::string& reason, Step& step);
  void hold(PodId pod, const std::string& reason);

  SimulatedCluster& cluster_;
  QuotaTree tree_;
  Entries entries_;
  std::vector<Entry*> preemptible_;  ///< During one round.
  bool has_more_room_ = false;
  std::uint64_t nodes_version_ = 0;
  std::map<WorkloadName, std::string> unjudged_;
  std::vector<UncreatedPods> preempted_;
};

}  // namespace berth::kueue
