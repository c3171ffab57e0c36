#include "advice/simulation/timed_simulation.h"

#include <algorithm>

#include "advice/subject.h"
#include "sim/controllers/budgets.h"

namespace berth::simulation {
namespace {

/// For a workload whose manifest the input lacks.
api::Workload workload_shown_by(const ClusterState& state, const WorkloadName& name, std::span<const PodId> pods) {
  std::set<std::int64_t> ordinals;
  for (const PodId pod : pods) {
    ordinals.insert(ordinal_in(state.pod(pod).object.meta.name).value_or(0));
  }
  return {.meta = {.name = name.owner.name, .namespace_name = name.namespace_name},
          .kind = name.owner.kind,
          .ordered = true,
          .first_ordinal = ordinals.empty() ? 0 : *ordinals.begin()};
}

}  // namespace

TimedSimulation::TimedSimulation(SimulatedCluster& cluster) : Simulation(cluster, {.shares_refusals = true}) {
  ClusterState& state = cluster.state();
  cluster.controllers() = {};
  for (const PodId pod : state.all_pods()) {
    if (api::Pod object = state.pod(pod).object; object.meta.terminating) {
      cluster.discard(pod);
    } else if (std::exchange(object.status.unready, false)) {
      state.update_pod(pod, std::move(object));
    }
  }
  advance(0);
  enqueue_unbound();
}

Controller& TimedSimulation::run_controller(const WorkloadName& name, const api::Pod& model, WorkloadObserver& keeper) {
  constexpr std::uint64_t after_the_input = std::uint64_t{1} << 32U;
  const std::vector<PodId> pods = pods_of(cluster().state(), name);
  const api::Workload* known = cluster().manifests().find_workload(name);
  api::Workload workload = known != nullptr ? *known : workload_shown_by(cluster().state(), name, pods);
  // Only a StatefulSet may have been left with pods yet to make.
  if (known == nullptr || workload.kind != api::WorkloadKind::stateful_set) {
    workload.replicas = std::ssize(pods);
  }
  auto controller = make_controller(cluster(), std::move(workload), {}, after_the_input + keepers_.size());
  controller->use_model(model);
  keepers_[controller.get()] = &keeper;
  std::ranges::for_each(pods, [&](PodId pod) { keeper.recount(pod, true); });
  return cluster().add_controller(std::move(controller), pods);
}

TimedSimulation::WorkloadObserver* TimedSimulation::keeper_of(PodId pod) const {
  WorkloadObserver* const* keeper = find_in(keepers_, cluster().controllers().owner_of(pod));
  return keeper != nullptr ? *keeper : nullptr;
}

void TimedSimulation::reset_age(PodId pod) {
  since_.resize(std::max(since_.size(), index(pod) + 1));
  since_[index(pod)] = now();
}

void TimedSimulation::end_wait(PodId pod) {
  if (WorkloadObserver* keeper = keeper_of(pod); pending_.erase(pod) > 0 && keeper != nullptr) {
    keeper->note_wait(age_of(pod));
  }
}

void TimedSimulation::on_pod(PodChange event, PodId pod) {
  if (event == PodChange::replaced || event == PodChange::deleting) {
    end_wait(pod);
    ++version_;
  }
  if (WorkloadObserver* keeper = keeper_of(pod)) {
    event == PodChange::replaced ? keeper->note_replacement(pod) : keeper->recount(pod, event != PodChange::deleting);
  }
}

void TimedSimulation::on_queued(PodId pod) {
  reset_age(pod);
  pending_.insert(pod);
  ++version_;
}

void TimedSimulation::on_bound(PodId pod) {
  end_wait(pod);
  reset_age(pod);
}

void TimedSimulation::on_preempting(PodId victim, PodId /*preemptor*/, bool /*has_run*/) {
  has_preempted_ = true;
  if (WorkloadObserver* keeper = keeper_of(victim)) {
    keeper->note_eviction();
  }
}

void TimedSimulation::restart(PodId pod) {
  if (WorkloadObserver* keeper = keeper_of(pod)) {
    keeper->note_eviction();
    reset_age(pod);
    cluster().start(pod);
  }
}

void TimedSimulation::stir() {
  wake_all();
  ++version_;
}

void TimedSimulation::schedule() {
  cluster().reconcile();
  if (std::exchange(stirred_at_, version_) != version_) {
    wake_all();  // A pod that has gone may have freed claims and volumes as well as room.
    if (has_preempted_) {
      update_budget_status(cluster(), WhichBudgets::all);
    }
  }
  run_to_rest();
}

void TimedSimulation::finish() {
  for (const PodId pod : pending_) {
    if (WorkloadObserver* keeper = keeper_of(pod)) {
      keeper->note_wait(age_of(pod));
    }
  }
}

}  // namespace berth::simulation
