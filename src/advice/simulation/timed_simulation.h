#pragma once

#include <map>
#include <set>

#include "advice/simulation/load.h"
#include "base/interface.h"
#include "sim/simulation.h"

namespace berth::simulation {

/// A simulation in which time passes. It tells each workload under load what becomes of its pods.
class TimedSimulation final : public Simulation {
 public:
  /// Whoever follows the pods of one controller.
  class WorkloadObserver : public berth::Interface {
   public:
    /// The pod has come or changed or, with `exists` false, is about to go.
    virtual void recount(PodId pod, bool exists) = 0;
    virtual void note_replacement(PodId pod) = 0;
    /// One of its pods was Pending for this long.
    virtual void note_wait(Second length) = 0;
    virtual void note_eviction() = 0;
  };

  /// It begins with every placed pod ready, and with no controller running.
  explicit TimedSimulation(SimulatedCluster& cluster);

  [[nodiscard]] Second now() const { return cluster().now(); }
  [[nodiscard]] const std::set<PodId>& pending() const { return pending_; }
  /// Since it was bound.
  [[nodiscard]] Second age_of(PodId pod) const { return now() - (index(pod) < since_.size() ? since_[index(pod)] : 0); }
  /// Changes when a pod begins to wait, or room is made.
  [[nodiscard]] std::uint64_t version() const { return version_; }

  /// Starts a controller for the workload, which takes over its pods and makes more like `model`.
  Controller& run_controller(const WorkloadName& name, const api::Pod& model, WorkloadObserver& keeper);
  /// For a pod that a drain has moved, and so starts again.
  void restart(PodId pod);
  /// Call when nodes have come or gone, or a pod has shrunk.
  void stir();
  /// Lets the controllers react, and gives every pod in the queue its turn.
  void schedule();
  /// Tells the keepers of the waits that have not ended.
  void finish();

 private:
  void on_pod(PodChange event, PodId pod) override;
  void on_queued(PodId pod) override;
  void on_bound(PodId pod) override;
  void on_preempting(PodId victim, PodId preemptor, bool has_run) override;

  /// Null if the pod has none.
  [[nodiscard]] WorkloadObserver* keeper_of(PodId pod) const;
  void reset_age(PodId pod);
  void end_wait(PodId pod);

  std::map<const Controller*, WorkloadObserver*> keepers_;
  std::vector<Second> since_;  ///< By pod: when it was bound, or began to wait.
  std::set<PodId> pending_;
  std::uint64_t version_ = 0;
  std::uint64_t stirred_at_ = 0;  ///< The version at which the Pending pods were last tried.
  bool has_preempted_ = false;
};

}  // namespace berth::simulation
