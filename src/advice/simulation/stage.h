#pragma once

#include <functional>
#include <map>
#include <set>

#include "advice/simulation/load.h"
#include "engine/queue.h"
#include "engine/scheduler.h"

namespace berth::simulation {

/// The lives of pods on the virtual clock: they wait in the queue, are bound, start, and become ready.
class Stage {
 public:
  /// Whoever owns some of the pods.
  class Keeper {
   public:
    Keeper() = default;
    Keeper(const Keeper&) = delete;
    Keeper& operator=(const Keeper&) = delete;
    virtual ~Keeper() = default;

    [[nodiscard]] virtual Second startup() const = 0;
    /// The pod has become ready, or has ceased to be.
    virtual void count(PodId pod, bool is_ready) = 0;
    /// One of its pods was Pending for this long.
    virtual void note_wait(Second length) = 0;
    virtual void note_eviction() = 0;
  };

  Stage(ClusterState& cluster, Scheduler& scheduler);

  [[nodiscard]] ClusterState& cluster() const { return cluster_; }
  [[nodiscard]] Second now() const { return now_; }
  [[nodiscard]] const std::set<PodId>& pending() const { return pending_; }
  [[nodiscard]] bool is_ready(PodId pod) const { return life_of(pod).is_ready; }
  /// Since it was bound.
  [[nodiscard]] Second age_of(PodId pod) const { return now_ - life_of(pod).since; }
  /// Changes when a pod begins to wait, or room is made.
  [[nodiscard]] std::uint64_t version() const { return version_; }

  /// Moves the clock on. Pods that have had their time to start become ready.
  void advance(Second now);
  /// For a pod that was there at the start.
  void adopt(PodId pod, Keeper& keeper) { lives_[index(pod)].keeper = &keeper; }
  PodId create(api::Pod pod, Keeper& keeper);
  void destroy(PodId pod);
  /// For a pod that a drain has moved, and so starts again.
  void restart(PodId pod);
  /// Call when nodes have come or gone, or a pod has shrunk.
  void stir();
  /// Gives every pod in the queue its turn, preemption included.
  void schedule();
  /// Gives each disruption budget the status that follows from the pods that are ready now.
  void refresh_budgets();
  /// Tells the keepers of the waits that have not ended.
  void finish();

 private:
  struct Life {
    Keeper* keeper = nullptr;
    Second since = 0;
    bool is_ready = true;
    std::optional<Second> ready_at;
  };

  [[nodiscard]] const Life& life_of(PodId pod) const { return lives_[index(pod)]; }
  Life& life_of(PodId pod);
  void set_ready(PodId pod, bool is_ready);
  void enqueue(PodId pod);
  void end_wait(PodId pod);
  void start(PodId pod);
  void conclude(PodId pod, const Decision& decision);
  void preempt(PodId victim);

  ClusterState& cluster_;
  Scheduler& scheduler_;
  Queue queue_;
  Second now_ = 0;
  std::vector<Life> lives_;
  std::set<PodId> pending_;
  std::set<std::pair<Second, PodId>> starting_;
  std::uint64_t arrivals_ = 0;
  std::uint64_t version_ = 0;
};

}  // namespace berth::simulation
