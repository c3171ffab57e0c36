#pragma once

#include <absl/container/flat_hash_set.h>

#include <map>
#include <set>
#include <span>

#include "sim/simulated_cluster.h"
#include "sim/waiting_twins.h"

namespace berth {

/// Runs a SimulatedCluster's SchedulingLoop, and is its ClusterWriter: every write is carried out at once. A command
/// derives from it to see what happens. There is one at a time, and it leaves the queue empty.
class Simulation : private ClusterWriter {
 public:
  struct Rules {
    CycleOptions cycle;
    /// While nothing changes, a refusal is taken to hold for all pods that differ only in name.
    bool shares_refusals = false;
    /// Whenever nothing else helps, the autoscalers see the pods that are left, and their nodes come at once.
    bool adds_nodes = false;
  };

  /// Preemption by priority always comes to rest, and a plugin's own does unless it is contrived. A pod that has been
  /// evicted this often with no time passing is given up on.
  static constexpr std::size_t most_evictions = 1000;

  Simulation(SimulatedCluster& cluster, Rules rules);
  ~Simulation() override;

  [[nodiscard]] SimulatedCluster& cluster() const { return cluster_; }
  /// How many pods wait for their turn.
  [[nodiscard]] std::size_t queued() const { return loop_.queue().active(); }

  /// Pods that are made or replaced join the queue by themselves.
  void enqueue(PodId pod);
  /// All that have no node.
  void enqueue_unbound();
  /// For a change that the cluster has not reported, such as a new node.
  void wake_all() { loop_.notify(cluster_event::wildcard); }
  /// Moves the cluster's clock on.
  void advance(Second now);
  /// Schedules until no pod is left that anything could have helped. Returns whether anything changed.
  bool run_to_rest();

 protected:
  using PodChange = SimulatedCluster::PodChange;

  virtual void on_pod(PodChange /*event*/, PodId /*pod*/) {}
  virtual void on_queued(PodId /*pod*/) {}
  virtual void on_attempt() {}
  virtual void on_bound(PodId /*pod*/) {}
  virtual void on_refused(const Decision& /*decision*/) {}
  /// Before the victim goes. One that has not run was bound since time last passed, and only goes back in the queue.
  virtual void on_preempting(PodId /*victim*/, PodId /*preemptor*/, bool /*has_run*/) {}

 private:
  void bind(const Decision& decision) override;
  void nominate(PodId pod, std::optional<NodeId> node) override;
  Effect evict(PodId victim, PodId preemptor) override;
  Effect release(const ClaimRelease& claim) override;
  void defer(PodId pod) override { loop_.enqueue(pod); }
  void report_failure(const Decision& decision, bool had_the_turn) override;

  void run_to_standstill();
  bool admit_from_queues();
  void add_nodes_while_static_ones_start();
  bool add_nodes();
  bool remove_useless_nodes();
  Decisions decide(PodId pod);
  void follow(PodChange event, PodId pod);

  SimulatedCluster& cluster_;
  SchedulingLoop& loop_;
  Rules rules_;
  WaitingTwins twins_;
  std::optional<PodId> refused_twin_;  ///< The pod that has the turn, if any twin of it would be refused.
  bool is_running_ = false;
  bool has_changed_ = false;
  std::size_t next_autoscaler_ = 0;  ///< Each is asked once, and again only when some pod has come or been placed.
  std::size_t rounds_ = 0;           ///< In which nodes were added.
  std::vector<NodeId> added_;        ///< In this run.
  /// Pods that came between two runs. They join the queue together, so that the order of their coming gives none of
  /// them a better turn.
  std::set<PodId> arriving_;
  absl::flat_hash_set<PodId> just_bound_;
  std::map<PodId, std::size_t> evictions_;
  std::set<PodId> given_up_;
  std::map<std::uint64_t, Decision> refusals_;  ///< By shape.
};

/// Gives those of these pods that have no node their turns, without preemption. No controller sees it.
void schedule_only(SimulatedCluster& cluster, std::span<const PodId> pods, bool with_gangs = true);

}  // namespace berth
