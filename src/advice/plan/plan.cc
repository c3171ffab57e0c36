#include "advice/plan/plan.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "sim/simulation.h"

namespace berth {
namespace {

/// Keeps the account of a plan. Time does not pass in one.
class Planner final : public Simulation {
 public:
  Planner(SimulatedCluster& cluster, Scenario* scenario, const Progress& progress)
      : Simulation(cluster, {.adds_nodes = true}), state_(cluster.state()), scenario_(scenario), progress_(progress) {}

  Plan run() {
    enqueue_unbound();
    for (bool has_changed = false;;) {
      has_changed = run_to_rest() || has_changed;
      if (scenario_ != nullptr && scenario_->advance()) {
        has_changed = true;
      } else if (std::exchange(has_changed, false)) {
        wake_all();  // After a change, so that each message describes the final state.
      } else {
        return result();
      }
    }
  }

 private:
  static constexpr std::size_t not_placed = 0;

  std::size_t& turn_of(PodId pod) {
    turn_of_.resize(std::max(turn_of_.size(), index(pod) + 1));
    return turn_of_[index(pod)];
  }

  void on_attempt() override {
    constexpr std::size_t attempts_per_report = 64;
    if (progress_ && ++attempts_ % attempts_per_report == 0) {
      progress_(turns_, queued());
    }
  }

  void on_pod(PodChange event, PodId pod) override {
    if (event == PodChange::completed) {
      const PodRecord& record = state_.pod(pod);
      completed_.push_back({.workload = workload_of(record.object.meta),
                            .pod = record.object.meta.key(),
                            .node = record.node.value(),
                            .victims = victims_[pod]});
    } else if (event == PodChange::replaced || event == PodChange::deleting) {
      pending_.erase(pod);
      victims_.erase(pod);
      evicting_elsewhere_.erase(pod);
      turn_of(pod) = not_placed;
    }
  }

  void on_bound(PodId pod) override {
    turn_of(pod) = ++turns_;
    pending_.erase(pod);
  }

  void on_refused(const Decision& decision) override {
    if (const api::Pod& pod = state_.pod(decision.pod).object; cluster().other_schedulers().serve(pod)) {
      unjudged_.insert(workload_of(pod.meta));
      return;
    }
    pending_[decision.pod] = {
        .pod = decision.pod, .message = decision.message, .no_preemption = decision.post_filter.why_not};
  }

  void on_preempting(PodId victim, PodId preemptor, bool has_run) override {
    std::vector<std::string>& evicted = victims_[preemptor];
    if (state_.pod(victim).node != state_.pod(preemptor).nominated) {
      evicting_elsewhere_.insert(preemptor);
    }
    if (has_run) {
      evicted.push_back(state_.pod(victim).object.meta.key());
      if (scenario_ != nullptr) {
        scenario_->note_victim(victim);
      }
    } else if (const auto* earlier = find_in(victims_, victim)) {  // Its own victims stay evicted.
      evicted.insert(evicted.end(), earlier->begin(), earlier->end());
    }
  }

  Plan result() {
    Plan plan{.completed = completed_, .shortfalls = cluster().shortfalls(), .deleted = cluster().deleted()};
    std::erase_if(plan.shortfalls.not_created,
                  [&](const UncreatedPods& pods) { return pods.refusal.empty() && unjudged_.contains(pods.workload); });
    for (const PodId pod : state_.all_pods()) {
      if (turn_of(pod) != not_placed) {
        auto* victims = find_in(victims_, pod);
        plan.placed.push_back({.pod = pod,
                               .victims = victims != nullptr ? std::move(*victims) : std::vector<std::string>(),
                               .has_victims_elsewhere = evicting_elsewhere_.contains(pod)});
      }
    }
    std::ranges::sort(plan.placed, {}, [&](const Placement& placement) { return turn_of(placement.pod); });
    for (auto& [pod, pending] : pending_) {
      plan.pending.push_back(std::move(pending));
    }
    std::ranges::sort(plan.pending, {},
                      [&](const Pending& pending) { return cluster().scheduler().rank(pending.pod); });
    for (const std::unique_ptr<Controller>& controller : cluster().controllers().all()) {
      if (const auto progress = controller->rollout();
          progress && !unjudged_.contains(name_of(controller->workload()))) {
        plan.rollouts.push_back(judge_rollout(*controller, *progress));
      }
    }
    plan.scenario_result = scenario_ != nullptr ? scenario_->scenario_result() : ScenarioResult();
    return plan;
  }

  [[nodiscard]] Rollout judge_rollout(const Controller& controller, const Controller::Rollout& progress) const {
    Rollout rollout{.workload = name_of(controller.workload()),
                    .updated = progress.updated,
                    .outdated = progress.outdated,
                    .is_stuck = progress.is_unfinished};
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

  ClusterState& state_;
  Scenario* scenario_;
  const Progress& progress_;
  std::vector<std::size_t> turn_of_;  ///< By pod: when it was placed, counting from one.
  std::size_t turns_ = 0;
  std::size_t attempts_ = 0;
  std::map<PodId, Pending> pending_;
  std::unordered_map<PodId, std::vector<std::string>> victims_;
  std::set<PodId> evicting_elsewhere_;
  std::vector<CompletedPod> completed_;
  std::set<WorkloadName> unjudged_;
};

}  // namespace

std::vector<std::string> Plan::victims() const {
  std::vector<std::string> all;
  for (const Placement& placement : placed) {
    std::ranges::copy(placement.victims, std::back_inserter(all));
  }
  for (const CompletedPod& hook : completed) {
    std::ranges::copy(hook.victims, std::back_inserter(all));
  }
  return all;
}

void Plan::narrow_to(const std::string& namespace_name, const ClusterState& cluster) {
  const auto is_foreign = [prefix = namespace_name + "/"](const std::string& key) { return !key.starts_with(prefix); };
  const auto by_id = [&](const auto& one) { return cluster.pod(one.pod).object.meta.namespace_name != namespace_name; };
  const auto by_workload = [&](const auto& one) { return one.workload.namespace_name != namespace_name; };
  const auto by_key = [&](const auto& one) { return is_foreign(one.pod); };
  std::erase_if(placed, by_id);
  std::erase_if(pending, by_id);
  std::erase_if(completed, by_workload);
  std::erase_if(shortfalls.not_created, by_workload);
  std::erase_if(shortfalls.not_running, by_workload);
  std::erase_if(rollouts, by_workload);
  std::erase_if(deleted, is_foreign);
  std::erase_if(scenario_result.displaced, by_key);
  std::erase_if(scenario_result.blocked, by_key);
  std::erase_if(scenario_result.broken_budgets, [&](const auto& entry) { return is_foreign(entry.first); });
}

Plan make_plan(SimulatedCluster& cluster, Scenario* scenario, const Progress& progress) {
  return Planner(cluster, scenario, progress).run();
}

}  // namespace berth
