#include "advice/simulation/stage.h"

#include <algorithm>

#include "workloads/budgets.h"
#include "workloads/claims.h"
#include "workloads/displacement.h"

namespace berth::simulation {

Stage::Stage(ClusterState& cluster, Scheduler& scheduler)
    : cluster_(cluster), scheduler_(scheduler), queue_(Backoff(), scheduler.sharing()) {
  for (const PodId pod : cluster.all_pods()) {
    life_of(pod) = {};
    arrivals_ = std::max(arrivals_, cluster.pod(pod).arrival + 1);
    if (cluster.pod(pod).object.meta.terminating) {
      cluster.remove_pod(pod);
    } else if (!cluster.pod(pod).node) {
      enqueue(pod);
    }
  }
}

Stage::Life& Stage::life_of(PodId pod) {
  lives_.resize(std::max(lives_.size(), index(pod) + 1));  // A new node brings the pods of DaemonSets.
  return lives_[index(pod)];
}

void Stage::set_ready(PodId pod, bool is_ready) {
  Life& life = life_of(pod);
  if (life.ready_at) {
    starting_.erase({*life.ready_at, pod});
    life.ready_at.reset();
  }
  if (std::exchange(life.is_ready, is_ready) != is_ready && life.keeper != nullptr) {
    life.keeper->count(pod, is_ready);
  }
}

void Stage::advance(Second now) {
  now_ = now;
  while (!starting_.empty() && starting_.begin()->first <= now) {
    set_ready(starting_.begin()->second, true);
  }
}

void Stage::enqueue(PodId pod) {
  set_ready(pod, false);
  life_of(pod).since = now_;
  pending_.insert(pod);
  queue_.push(pod, scheduler_.rank(pod));
  ++version_;
}

void Stage::end_wait(PodId pod) {
  if (Keeper* keeper = life_of(pod).keeper; pending_.erase(pod) > 0 && keeper != nullptr) {
    keeper->note_wait(age_of(pod));
  }
  queue_.remove(pod);
}

void Stage::start(PodId pod) {
  Life& life = life_of(pod);
  life.since = now_;
  life.ready_at = now_ + (life.keeper != nullptr ? life.keeper->startup() : 0);
  starting_.emplace(*life.ready_at, pod);
}

PodId Stage::create(api::Pod pod, Keeper& keeper) {
  pod.meta.created = (api::last_time / 2) + now_;  // After every pod of the input.
  apply_ephemeral_claims(cluster_, pod);
  const PodId id = cluster_.add_pod(std::move(pod), arrivals_++);
  life_of(id) = {.keeper = &keeper, .is_ready = false};
  enqueue(id);
  return id;
}

void Stage::destroy(PodId pod) {
  end_wait(pod);
  set_ready(pod, false);
  life_of(pod) = {};
  if (cluster_.pod(pod).node) {
    release_claims(cluster_, cluster_.pod(pod).object);
    stir();
  }
  cluster_.remove_pod(pod);
}

void Stage::restart(PodId pod) {
  if (Keeper* keeper = life_of(pod).keeper) {
    keeper->note_eviction();
    set_ready(pod, false);
    start(pod);
  }
}

void Stage::stir() {
  queue_.notify(Changes::any);
  ++version_;
}

void Stage::preempt(PodId victim) {
  if (fate_of(cluster_.pod(victim).object.meta) != Fate::replaced) {
    destroy(victim);
    return;
  }
  if (Keeper* keeper = life_of(victim).keeper) {
    keeper->note_eviction();
  }
  replace_pod(cluster_, victim);
  enqueue(victim);
  stir();
}

void Stage::conclude(PodId pod, const Decision& decision) {
  if (decision.node) {
    end_wait(pod);
    start(pod);
    queue_.notify(Changes::pod_placed);
  } else if (decision.is_deferred) {
    queue_.push(pod, scheduler_.rank(pod));
  } else {
    queue_.park(pod, decision.helped_by, Instant());
  }
  for (const Companion& companion : decision.companions) {
    queue_.take(companion.pod);
    conclude(companion.pod, companion.decision);
  }
}

void Stage::schedule() {
  // While nothing changes, a refusal holds for all pods of the same shape.
  std::map<std::uint64_t, Changes> refused;
  queue_.release(Instant::max());
  for (std::size_t preemptions = 0; const std::optional<PodId> pod = queue_.pop();) {
    const PodRecord& record = cluster_.pod(*pod);
    if (const Changes* helped_by = find_in(refused, record.shape->serial)) {
      queue_.park(*pod, *helped_by, Instant());
      continue;
    }
    Decision decision = scheduler_.schedule(*pod);
    const bool has_changed = decision.has_writes();
    for (; !decision.victims().empty() && preemptions < most_evictions; ++preemptions) {
      std::ranges::for_each(decision.victims(), [this](PodId victim) { preempt(victim); });
      decision = scheduler_.schedule(*pod);
    }
    conclude(*pod, decision);
    if (has_changed) {
      refused.clear();
    } else if (!decision.is_deferred) {
      refused[record.shape->serial] = decision.helped_by;
    }
  }
}

void Stage::refresh_budgets() {
  std::vector<api::DisruptionBudget> changed;
  for (const auto& [name, budget] : cluster_.catalog().budgets()) {
    const std::shared_ptr<const Tally> tally = tally_of(cluster_, budget);
    const auto is_covered = [&](PodId pod) { return cluster_.pod(pod).shape->is_selected_by(*tally); };
    std::int64_t placed = 0;
    for (const NodeCount& count : tally->pods) {
      placed += count.live;
    }
    const Health health{
        .expected = placed + std::ranges::count_if(pending_, is_covered),
        .healthy = placed - std::ranges::count_if(starting_, is_covered, &std::pair<Second, PodId>::second)};
    if (const std::int64_t allowed = std::max<std::int64_t>(0, spare_pods(budget, health));
        allowed != budget.disruptions_allowed) {
      changed.push_back(budget);
      changed.back().disruptions_allowed = allowed;
    }
  }
  for (api::DisruptionBudget& budget : changed) {
    store(cluster_, std::move(budget));
  }
}

void Stage::finish() {
  for (const PodId pod : pending_) {
    if (Keeper* keeper = life_of(pod).keeper) {
      keeper->note_wait(age_of(pod));
    }
  }
}

}  // namespace berth::simulation
