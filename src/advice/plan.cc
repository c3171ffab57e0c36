#include "advice/plan.h"

#include "workloads/claims.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "engine/queue.h"

namespace berth {
namespace {

/// Plays the API server's part: it carries out the scheduler's writes at once, and time does not pass.
class Planner {
 public:
  Planner(OfflineCluster& cluster, Scheduler& scheduler, Upheaval* upheaval)
      : cluster_(cluster), state_(cluster.state()), scheduler_(scheduler), upheaval_(upheaval) {}

  Plan run(const Progress& progress, const Provisioner& provisioner) {
    cluster_.watch({.created = [this](PodId pod) { enqueue(pod); }, .deleting = [this](PodId pod) { forget(pod); }});
    for (const std::unique_ptr<Controller>& controller : cluster_.controllers()) {
      if (controller->rollout()) {
        rolling_.insert(name_of(controller->workload()));
      }
    }
    for (const PodId pod : state_.all_pods()) {
      enqueue(pod);
    }
    // Pods that a change may have helped are tried again once the others have had their turn. When there are none,
    // all are tried once more, so that each message describes the final state.
    do {
      changed_since_flush_ = drain(progress) || changed_since_flush_;
      queue_.release(Instant::max());
      advance_upheaval();
      if (queue_.active() == 0 && std::exchange(changed_since_flush_, false)) {
        queue_.notify(Changes::any);
        queue_.release(Instant::max());
      }
    } while (queue_.active() > 0 || advance_upheaval() || grow(provisioner));
    cluster_.watch({});
    return result();
  }

 private:
  static constexpr std::size_t not_placed = 0;

  void enqueue(PodId pod) {
    turn_of_.resize(std::max(turn_of_.size(), index(pod) + 1));
    if (!state_.pod(pod).node) {
      queue_.push(pod, scheduler_.rank(pod));
    } else {
      queue_.notify(Changes::pod_placed);
    }
  }

  void requeue(PodId displaced) {
    queue_.notify(Changes::pod_left);
    enqueue(displaced);
  }

  void forget(PodId pod) {
    queue_.remove(pod);
    queue_.notify(Changes::pod_left);
    pending_.erase(pod);
    victims_.erase(pod);
    evicting_elsewhere_.erase(pod);
    starting_.erase(pod);
    turn_of_[index(pod)] = not_placed;
  }

  /// Once the queue has run dry, lets the next evictions happen. Returns whether that has filled it again.
  bool advance_upheaval() {
    while (upheaval_ != nullptr && queue_.active() == 0 && upheaval_->advance([this](PodId pod) { requeue(pod); })) {
      cluster_.reconcile();
      queue_.release(Instant::max());
      changed_since_flush_ = true;
    }
    return queue_.active() > 0;
  }

  bool grow(const Provisioner& provisioner) {
    if (!provisioner || pending_.empty()) {
      return false;
    }
    std::vector<PodId> pods(pending_.size());
    std::ranges::transform(pending_, pods.begin(), [](const auto& entry) { return entry.first; });
    std::ranges::sort(pods, {}, [&](PodId pod) { return scheduler_.rank(pod); });
    if (!provisioner(pods)) {
      return false;
    }
    turn_of_.resize(std::max(turn_of_.size(), index(std::ranges::max(state_.all_pods())) + 1));  // For their daemons.
    queue_.notify(Changes::any);
    queue_.release(Instant::max());
    return queue_.active() > 0;
  }

  /// Whether anything changed.
  bool drain(const Progress& progress) {
    constexpr std::size_t attempts_per_report = 1024;
    bool changed = false;
    while (const auto pod = queue_.pop()) {
      changed = attempt(*pod) || changed;
      if (progress && ++attempts_ % attempts_per_report == 0) {
        progress(turns_, queue_.active());
      }
    }
    return changed;
  }

  /// Returns whether it evicted any pod, or freed a claim.
  bool carry_out(PodId pod, const Decision& decision) {
    bool evicted = false;
    for (const Write& write : decision.writes) {
      if (const auto* eviction = std::get_if<EvictPod>(&write)) {
        evict(eviction->pod, pod);
        evicted = true;
      } else if (const auto* freeing = std::get_if<FreeClaim>(&write)) {
        free_claim(state_, freeing->claim);
        queue_.notify(Changes::hardware);
        evicted = true;
      } else if (std::holds_alternative<NominatePod>(write)) {
        queue_.notify(Changes::pod_left);
      }
    }
    for (const Companion& companion : decision.companions) {
      evicted = carry_out(companion.pod, companion.decision) || evicted;
    }
    return evicted;
  }

  void conclude(PodId pod, Decision& decision) {
    if (decision.node) {
      turn_of_[index(pod)] = ++turns_;
      pending_.erase(pod);
      queue_.notify(Changes::pod_placed);
      note_placed(pod);
    } else if (decision.is_deferred) {
      enqueue(pod);
    } else {
      pending_[pod] = {
          .pod = pod, .message = std::move(decision.message), .no_preemption = std::move(decision.remedy.why_not)};
      queue_.park(pod, decision.helped_by, Instant());
    }
    for (Companion& companion : decision.companions) {
      queue_.take(companion.pod);
      conclude(companion.pod, companion.decision);
    }
  }

  bool attempt(PodId pod) {
    Decision decision = scheduler_.schedule(pod);
    const bool wrote = decision.has_writes();
    while (carry_out(pod, decision)) {
      decision = scheduler_.schedule(pod);  // The victims are gone, and its nominated node is tried first.
    }
    conclude(pod, decision);
    if (queue_.active() == 0) {
      for (const PodId ready : std::exchange(starting_, {})) {
        cluster_.moved(ready);
      }
    }
    cluster_.reconcile();
    return wrote;
  }

  /// Pods are scheduled far sooner than they become ready, so all of a rollout's surge finds the old pods still there.
  void note_placed(PodId pod) {
    if (!rolling_.empty() && rolling_.contains(workload_of(state_.pod(pod).object.meta))) {
      starting_.insert(pod);
    } else {
      cluster_.moved(pod);
    }
  }

  void evict(PodId victim, PodId preemptor) {
    std::vector<std::string>& evicted = victims_[preemptor];
    if (state_.pod(victim).node != state_.pod(preemptor).nominated) {
      evicting_elsewhere_.insert(preemptor);
    }
    if (turn_of_[index(victim)] == not_placed) {
      evicted.push_back(state_.pod(victim).object.meta.key());
      if (upheaval_ == nullptr || !upheaval_->take_victim(victim, [this](PodId pod) { requeue(pod); })) {
        cluster_.evict(victim);
      }
      return;
    }
    // A pod that this plan placed never ran. It goes back in the queue, and its own victims stay evicted.
    if (const auto* earlier = find_in(victims_, victim)) {
      evicted.insert(evicted.end(), earlier->begin(), earlier->end());
    }
    forget(victim);
    state_.unplace(victim);
    cluster_.moved(victim);
    if (++evictions_[victim] < most_evictions) {
      enqueue(victim);
    } else {
      pending_[victim] = {.pod = victim, .message = std::string(evicted_for_ever)};
    }
  }

  Plan result() {
    Plan plan{.deleted = cluster_.deleted()};
    for (const PodId pod : state_.all_pods()) {
      if (turn_of_[index(pod)] != not_placed) {
        auto* victims = find_in(victims_, pod);
        plan.placed.push_back({.pod = pod,
                               .victims = victims != nullptr ? std::move(*victims) : std::vector<std::string>(),
                               .has_victims_elsewhere = evicting_elsewhere_.contains(pod)});
      }
    }
    std::ranges::sort(plan.placed, {}, [&](const Placement& placement) { return turn_of_[index(placement.pod)]; });
    for (auto& [pod, pending] : pending_) {
      plan.pending.push_back(std::move(pending));
    }
    std::ranges::sort(plan.pending, {}, [&](const Pending& pending) { return scheduler_.rank(pending.pod); });
    for (const std::unique_ptr<Controller>& controller : cluster_.controllers()) {
      if (controller->unmade() > 0) {
        plan.unmade.push_back({.workload = name_of(controller->workload()), .count = controller->unmade()});
      }
      if (const auto progress = controller->rollout()) {
        plan.rollouts.push_back(judge_rollout(*controller, *progress));
      }
    }
    plan.aftermath = upheaval_ != nullptr ? upheaval_->aftermath() : Aftermath();
    return plan;
  }

  [[nodiscard]] Rollout judge_rollout(const Controller& controller, const Controller::Rollout& progress) const {
    Rollout rollout{.workload = name_of(controller.workload()),
                    .updated = progress.updated,
                    .outdated = progress.outdated,
                    .is_stuck = progress.waiting > 0 || controller.unmade() > 0};
    if (rollout.is_stuck || !progress.sample) {
      return rollout;
    }
    const PodShape& shape = *state_.pod(*progress.sample).shape;
    for (const api::SpreadConstraint& constraint : *shape.spec->spread) {
      if (SpreadCounts counts = count_spread(state_, shape, constraint); counts.skew() > constraint.max_skew) {
        rollout.skewed.push_back(std::move(counts));
      }
    }
    return rollout;
  }

  OfflineCluster& cluster_;
  ClusterState& state_;
  Scheduler& scheduler_;
  Upheaval* upheaval_;
  Queue queue_{Backoff(), scheduler_.sharing()};
  std::vector<std::size_t> turn_of_;  ///< By pod: when it was placed, counting from one.
  std::size_t turns_ = 0;
  std::size_t attempts_ = 0;
  bool changed_since_flush_ = false;
  std::set<WorkloadName> rolling_;
  std::set<PodId> starting_;  ///< Placed pods of those workloads that their controllers have yet to hear of.
  std::map<PodId, Pending> pending_;
  std::map<PodId, std::size_t> evictions_;
  std::unordered_map<PodId, std::vector<std::string>> victims_;
  std::set<PodId> evicting_elsewhere_;
};

}  // namespace

std::size_t Plan::victims() const {
  std::size_t count = 0;
  for (const Placement& placement : placed) {
    count += placement.victims.size();
  }
  return count;
}

std::size_t Plan::not_created() const {
  std::size_t count = 0;
  for (const Unmade& waiting : unmade) {
    count += waiting.count;
  }
  return count;
}

Plan make_plan(OfflineCluster& cluster, Scheduler& scheduler, Upheaval* upheaval, const Progress& progress,
               const Provisioner& provisioner) {
  return Planner(cluster, scheduler, upheaval).run(progress, provisioner);
}

}  // namespace berth
