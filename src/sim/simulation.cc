#include "sim/simulation.h"

#include "sim/autoscalers/node_autoscaling.h"
#include "sim/controllers/displacement.h"
#include "sim/kueue/queues.h"
#include "sim/node_changes.h"

namespace berth {
namespace {

/// Claims are found by the pod's name, and gangs and nominations are the pod's own too.
bool differs_only_in_name(const PodRecord& pod) {
  const PodShape& shape = *pod.shape;
  return !pod.nominated && shape.group.empty() && shape.spec->handling->claims.empty() &&
         std::ranges::none_of(*shape.spec->volumes,
                              [](const api::PodVolume& one) { return one.ephemeral.has_value(); });
}

}  // namespace

Simulation::Simulation(SimulatedCluster& cluster, Rules rules)
    : cluster_(cluster), loop_(cluster.loop()), rules_(rules), twins_(loop_, cluster.scheduler()) {
  invariant(loop_.queue().unschedulable() == 0 && queued() == 0, "one simulation runs at a time");
  cluster.watch([this](PodChange event, PodId pod) { follow(event, pod); });
}

Simulation::~Simulation() {
  cluster_.watch({});
  std::ranges::for_each(loop_.queue().pods(), [this](PodId pod) { loop_.forget(pod); });
}

void Simulation::enqueue(PodId pod) {
  loop_.enqueue(pod);
  on_queued(pod);
}

void Simulation::enqueue_unbound() {
  for (const PodId pod : cluster_.state().all_pods()) {
    if (!cluster_.state().pod(pod).node) {
      enqueue(pod);
    }
  }
}

void Simulation::advance(Second now) {
  just_bound_.clear();
  evictions_.clear();
  arriving_.merge(given_up_);
  cluster_.advance(now);
}

bool Simulation::run_to_rest() {
  has_changed_ = false;
  is_running_ = true;
  next_autoscaler_ = 0;
  std::ranges::for_each(std::exchange(arriving_, {}), [this](PodId pod) { loop_.enqueue(pod); });
  add_nodes_while_static_ones_start();
  for (run_to_standstill(); add_nodes() || remove_useless_nodes(); run_to_standstill()) {
    wake_all();
  }
  added_.clear();
  is_running_ = false;
  return has_changed_;
}

// No back-off is waited for. The pods that an event has woken are tried again once the others have had their turn.
void Simulation::run_to_standstill() {
  const SchedulingLoop::Decide decide = [this](PodId pod) { return this->decide(pod); };
  refusals_.clear();
  for (bool has_stepped = true; has_stepped || twins_.release(); has_changed_ = has_changed_ || has_stepped) {
    cluster_.reconcile();
    for (loop_.queue().release(Instant::max()); queued() > 0; loop_.queue().release(Instant::max())) {
      while (queued() > 0) {
        loop_.schedule_next(decide, *this, Instant());
        if (const std::optional<PodId> pod = std::exchange(refused_twin_, std::nullopt)) {
          twins_.note_refused(*pod);
        }
        cluster_.reconcile();
        on_attempt();
      }
    }
    has_stepped = cluster_.settle() || admit_from_queues();
  }
}

bool Simulation::admit_from_queues() {
  if (cluster_.state().journal().is_recording()) {
    return false;
  }
  const kueue::Queues::Step step = cluster_.queues().admit();
  for (const auto& [victim, preemptor] : step.evictions) {
    if (cluster_.state().pod(victim).node) {
      on_preempting(victim, preemptor, true);
    }
    cluster_.evict(victim, false);
  }
  for (const PodId pod : step.changed) {
    loop_.forget(pod);
    loop_.enqueue(pod);
    next_autoscaler_ = 0;
  }
  return !step.changed.empty();
}

// The autoscaler sees the pods before a static pool's new nodes are ready, and may have other plans for them.
void Simulation::add_nodes_while_static_ones_start() {
  const std::vector<NodeId> starting =
      rules_.adds_nodes && queued() > 0 ? cluster_.autoscaling().starting_static_nodes() : std::vector<NodeId>();
  if (starting.empty()) {
    return;
  }
  const auto set_ready = [&](bool is_ready) {
    for (const NodeId node : starting) {
      if (cluster_.state().nodes().present().contains(node)) {
        edit_node(cluster_.state(), node, [&](api::Node& edited) { edited.unschedulable = !is_ready; });
      }
    }
  };
  set_ready(false);
  run_to_standstill();
  set_ready(true);
  add_nodes();
  wake_all();
}

bool Simulation::add_nodes() {
  scaling::NodeAutoscaling& autoscaling = cluster_.autoscaling();
  if (!rules_.adds_nodes || !autoscaling.adds_nodes()) {
    return false;
  }
  std::vector<PodId> pending = autoscaling.provisionable(loop_.queue().pods());
  std::ranges::sort(pending, {}, [&](PodId pod) { return cluster_.scheduler().rank(pod); });
  const std::size_t before = added_.size();
  while (!pending.empty() && added_.size() == before && next_autoscaler_ < autoscaling.autoscalers().size()) {
    for (scaling::Launch& launch : autoscaling.autoscalers()[next_autoscaler_++]->scale_up(pending)) {
      launch.round = rounds_ + 1;
      added_.push_back(autoscaling.fleet().add(std::move(launch)));
    }
  }
  rounds_ += added_.size() > before ? 1 : 0;
  return added_.size() > before;
}

// An autoscaler does not know every rule, such as that a gang starts whole. It takes back a node that was of no use.
bool Simulation::remove_useless_nodes() {
  const ClusterState& state = cluster_.state();
  scaling::Fleet& fleet = cluster_.autoscaling().fleet();
  const auto is_pending = [&](const std::string& key) {
    const std::optional<PodId> pod = state.find_pod(key);
    return pod && !state.pod(*pod).node;
  };
  return std::erase_if(added_, [&](NodeId node) {
           const bool is_useless = cluster_.autoscaling().summary_of(node).pods == 0 &&
                                   std::ranges::all_of(fleet.launch_of(node)->pods, is_pending);
           if (is_useless) {
             fleet.remove(node);
           }
           return is_useless;
         }) > 0;
}

Decisions Simulation::decide(PodId pod) {
  const PodRecord& record = cluster_.state().pod(pod);
  const bool has_twins = differs_only_in_name(record);
  const bool is_shared = rules_.shares_refusals && has_twins;
  if (const Decision* known = is_shared ? find_in(refusals_, record.shape->serial) : nullptr) {
    Decisions same{*known};
    same.front().pod = pod;
    refused_twin_ = pod;
    return same;
  }
  Decisions decisions = cluster_.scheduler().schedule(pod, rules_.cycle);
  const bool has_writes = std::ranges::any_of(decisions, [](const Decision& one) { return !one.writes.empty(); });
  if (has_writes) {
    has_changed_ = true;
    refusals_.clear();
  } else if (is_shared) {
    refusals_[record.shape->serial] = decisions.front();
  }
  if (!has_writes && has_twins && !decisions.front().is_deferred && !decisions.front().backs_off) {
    refused_twin_ = pod;
  } else {
    twins_.forget(pod);
  }
  return decisions;
}

// Events are reported without their pods and nodes, since one more attempt costs less here than many queueing hints.
void Simulation::follow(PodChange event, PodId pod) {
  refusals_.clear();
  if (event == PodChange::replaced || event == PodChange::deleting) {
    loop_.forget(pod);
    twins_.forget(pod);
    loop_.notify(cluster_event::pod_left);
    just_bound_.erase(pod);
    arriving_.erase(pod);
    given_up_.erase(pod);
  }
  next_autoscaler_ = event == PodChange::created ? 0 : next_autoscaler_;
  on_pod(event, pod);
  if (event == PodChange::created && cluster_.state().pod(pod).node) {
    loop_.notify(cluster_event::pod_placed);
  } else if (event == PodChange::created || event == PodChange::replaced) {
    is_running_ ? loop_.enqueue(pod) : void(arriving_.insert(pod));
    on_queued(pod);
  }
}

void Simulation::bind(const Decision& decision) {
  just_bound_.insert(decision.pod);
  next_autoscaler_ = 0;
  loop_.notify(cluster_event::pod_placed);
  on_bound(decision.pod);
  cluster_.start(decision.pod);
}

void Simulation::nominate(PodId /*pod*/, std::optional<NodeId> /*node*/) { loop_.notify(cluster_event::pod_left); }

ClusterWriter::Effect Simulation::evict(PodId victim, PodId preemptor) {
  if (cluster_.is_departing(victim)) {
    return Effect::later;
  }
  const bool has_run = !just_bound_.contains(victim);
  on_preempting(victim, preemptor, has_run);
  if (has_run) {
    const api::Meta& meta = cluster_.state().pod(victim).object.meta;
    const bool is_replaced = meta.owner && !meta.owner->is_node() && !meta.terminating;
    return cluster_.evict(victim, is_replaced) ? Effect::at_once : Effect::later;
  }
  cluster_.unbind(victim);
  if (++evictions_[victim] >= most_evictions) {
    loop_.forget(victim);
    given_up_.insert(victim);
    on_refused({.pod = victim, .message = "it is preempted again each time that it is placed"});
  }
  return Effect::at_once;
}

ClusterWriter::Effect Simulation::release(const ClaimRelease& claim) {
  loop_.notify(claim.simulate());
  return Effect::at_once;
}

void Simulation::report_failure(const Decision& decision, bool /*had_the_turn*/) { on_refused(decision); }

void schedule_only(SimulatedCluster& cluster, std::span<const PodId> pods, bool with_gangs) {
  Transaction unseen(cluster.state().journal());
  Simulation simulation(cluster, {.cycle = {.may_preempt = false, .with_gang = with_gangs}, .shares_refusals = true});
  for (const PodId pod : pods) {
    if (!cluster.state().pod(pod).node) {
      simulation.enqueue(pod);
    }
  }
  simulation.run_to_rest();
  unseen.commit();
}

}  // namespace berth
