#include "advice/upgrade/node_roll.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "advice/explain/explain.h"
#include "sim/autoscalers/fleet/allowance.h"
#include "sim/autoscalers/node_autoscaling.h"
#include "sim/controllers/displacement.h"
#include "sim/node_changes.h"
#include "sim/simulation.h"

namespace berth::upgrade {
namespace {

/// For a pod that the scheduler has placed. From now on a drain takes it for one that runs there.
void mark_running(ClusterState& state, PodId pod) {
  api::Pod running = state.pod(pod).object;
  running.node_name = state.nodes().name(state.pod(pod).node.value());
  state.update_pod(pod, std::move(running));
}

/// For a Deployment's pod, its ReplicaSet.
WorkloadName controller_of(const api::Meta& pod) { return {pod.namespace_name, *pod.owner}; }

void make_distinct(std::vector<std::string>& names) {
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
}

/// What lasts from one step to the next.
struct RollLedger {
  Roll roll;
  std::map<std::pair<Blocker::Kind, std::string>, std::size_t> blocker_positions;
  std::map<WorkloadName, std::set<PodId>> placed;
  std::map<WorkloadName, std::size_t> placed_at_start;  ///< By controller_of().
  std::set<PodId> pending;
  std::size_t causes_left = 50;  ///< Each takes a look at every node. Later blockers have the scheduler's message.
  /// The node that each pod was running on, until its replacement has one or has been reported.
  std::map<std::string, std::string> displaced;

  void note(Blocker blocker, const std::string& pod, const std::string& node) {
    const auto [entry, is_new] = blocker_positions.try_emplace({blocker.kind, blocker.subject}, roll.blockers.size());
    Blocker& kept = is_new ? roll.blockers.emplace_back(std::move(blocker)) : roll.blockers[entry->second];
    for (const auto& [list, name] : {std::pair(&kept.pods, pod), std::pair(&kept.nodes, node)}) {
      if (!name.empty()) {
        list->push_back(name);
      }
    }
  }
};

/// Plays the last of the ledger's steps. The pods that it places are running by the next.
class StepPlayer final : public Simulation {
 public:
  StepPlayer(SimulatedCluster& cluster, RollLedger& ledger)
      : Simulation(cluster, {.shares_refusals = true, .adds_nodes = true}), state_(cluster.state()), ledger_(ledger) {}

  void play(std::span<const NodeId> nodes) {
    std::size_t surge = 0;
    for (; surge < ledger_.roll.steps.back().surge && may_surge(nodes[surge]); ++surge) {
      add_successor(nodes[surge]);
    }
    ledger_.roll.steps.back().surge = surge;
    std::ranges::for_each(ledger_.pending, [&](PodId pod) { enqueue(pod); });
    std::ranges::for_each(nodes, [&](NodeId node) { edit_node(state_, node, cordon); });
    run_to_rest();  // Pods that were Pending have the first turn at the new nodes.
    drain(inspect(nodes));
    ledger_.roll.peak_nodes = std::max(ledger_.roll.peak_nodes, state_.nodes().present().count());
    const std::map<PodId, std::string> homeless = missed_replacements();
    std::ranges::for_each(nodes.subspan(surge), [&](NodeId node) { add_successor(node); });
    std::ranges::for_each(nodes, [&](NodeId node) { delete_node(node); });
    wake_all();
    run_to_rest();
    report_unplaced(homeless, surge == nodes.size());
    for (const PodId pod : bound_) {
      ledger_.displaced.erase(state_.pod(pod).object.meta.key());
      mark_running(state_, pod);
    }
    for (const PodId pod : std::views::keys(refusals_)) {
      ledger_.displaced.erase(state_.pod(pod).object.meta.key());
    }
    cluster().disruptions().close_recovered();
  }

 private:
  /// Otherwise nothing here places its replacement, and nothing follows from that.
  [[nodiscard]] bool is_judged(PodId pod) const { return !cluster().other_schedulers().serve(state_.pod(pod).object); }

  [[nodiscard]] bool may_surge(NodeId node) const {
    const scaling::Fleet& fleet = cluster().autoscaling().fleet();
    const std::optional<std::size_t> pool = fleet.pool_of(node);
    return !pool || !fleet.pools()[*pool].limits_surge ||
           scaling::Allowance(state_, fleet, *pool).admits(scaling::capacity_of(state_.nodes()[node]));
  }

  void add_successor(NodeId node) {
    const NodeId added = copy_node(state_, node, name_for_copy(state_, state_.nodes().name(node)));
    edit_node(state_, added, [&](api::Node& fresh) {
      const std::string feature(api::restart_all_containers_feature);
      if (state_.features().has(api::Feature::restart_all_containers) &&
          std::ranges::count(fresh.declared_features, feature) == 0) {
        fresh.declared_features.insert(std::ranges::lower_bound(fresh.declared_features, feature), feature);
      }
    });
  }

  /// Notes the blockers that need no trying, and returns the pods that have to leave.
  std::vector<PodId> inspect(std::span<const NodeId> nodes) {
    std::vector<PodId> leaving;
    for (const NodeId node : nodes) {
      const std::string name = state_.nodes().name(node);
      std::ranges::for_each(blockers_of(state_, node), [&](const Blocker& one) { ledger_.note(one, "", name); });
      for (const PodId pod : state_.pods_on(node)) {
        const api::Meta& meta = state_.pod(pod).object.meta;
        if (const EvictionOutcome outcome = eviction_outcome_of(meta);
            outcome == EvictionOutcome::replaced || outcome == EvictionOutcome::lost) {
          std::ranges::for_each(blockers_of(state_, pod),
                                [&](const Blocker& one) { ledger_.note(one, meta.key(), name); });
          leaving.push_back(pod);
        }
      }
    }
    return leaving;
  }

  void drain(std::span<const PodId> pods) {
    Drain evictions(cluster(), pods);
    evict_together(evictions.take_evictable());
    for (std::vector<PodId> next = evictions.take_evictable(); !next.empty(); next = evictions.take_evictable()) {
      for (const PodId pod : next) {
        const api::Meta& meta = state_.pod(pod).object.meta;
        ledger_.roll.waits[budgets_of(state_, meta).front()->meta.key()].push_back(meta.key());
      }
      evict_together(next);
    }
    std::vector<PodId> forced;
    for (const Blocked& refusal : evictions.blocked()) {
      forced.push_back(state_.find_pod(refusal.pod).value());
      Blocker blocker = refused_eviction(cluster(), forced.back(), refusal);
      if (blocker.kind != Blocker::Kind::budget_short || is_judged(forced.back())) {
        ledger_.note(std::move(blocker), refusal.pod, refusal.node);
      }
    }
    evict_together(forced);
  }

  void evict_together(std::span<const PodId> pods) {
    note_losses(pods);
    ledger_.roll.steps.back().evicted += pods.size();
    for (const PodId pod : pods) {
      cluster().evict(pod, eviction_outcome_of(state_.pod(pod).object.meta) == EvictionOutcome::replaced);
    }
    run_to_rest();
  }

  /// Call just before these pods go.
  void note_losses(std::span<const PodId> pods) {
    std::map<WorkloadName, std::size_t> ready_lost;
    for (const PodId pod : pods) {
      const PodRecord& record = state_.pod(pod);
      if (eviction_outcome_of(record.object.meta) != EvictionOutcome::replaced || !is_judged(pod)) {
        continue;
      }
      ledger_.displaced[record.object.meta.key()] = record.object.node_name;
      using enum api::WorkloadKind;
      if (const api::WorkloadKind kind = record.object.meta.owner->kind;
          record.is_healthy() && kind != job && kind != cron_job) {
        ++ready_lost[workload_of(record.object.meta)];
      }
    }
    for (const auto& [workload, lost] : ready_lost) {
      std::size_t ready = 0;
      for (auto pod = ledger_.placed[workload].begin(); pod != ledger_.placed[workload].end() && ready <= lost; ++pod) {
        ready += state_.pod(*pod).is_healthy() ? 1 : 0;
      }
      if (ready <= lost) {
        Downtime& downtime = ledger_.roll.downtimes.try_emplace(workload, Downtime{.replicas = lost}).first->second;
        if (downtime.steps.empty() || downtime.steps.back() != ledger_.roll.steps.size()) {
          downtime.steps.push_back(ledger_.roll.steps.size());
        }
      }
    }
  }

  void delete_node(NodeId node) {
    std::vector<PodId> tied = state_.pods_on(node);
    std::ranges::copy_if(ledger_.pending, std::back_inserter(tied), [&](PodId pod) {
      return state_.pod(pod).object.meta.owner->kind == api::WorkloadKind::daemon_set &&
             node_of_daemon(state_, pod) == node;
    });
    for (const PodId pod : tied) {
      cluster().destroy(pod, ControllerClient::Grace::awaited);
    }
    state_.remove_node(std::string(state_.nodes().name(node)));
  }

  /// Whether a replica of the same template, which was Pending before the upgrade, has taken this one's place.
  [[nodiscard]] bool is_made_up_for(const api::Meta& pod) const {
    using enum api::WorkloadKind;
    const auto is_sibling = [&](PodId other) { return state_.pod(other).object.meta.owner == pod.owner; };
    return (pod.owner->kind == replica_set || pod.owner->kind == replication_controller) &&
           std::cmp_greater_equal(std::ranges::count_if(ledger_.placed[workload_of(pod)], is_sibling),
                                  ledger_.placed_at_start[controller_of(pod)]);
  }

  std::string cause_of(PodId pod, const WorkloadName& workload, const std::string& message) {
    if (ledger_.causes_left == 0 ||
        ledger_.blocker_positions.contains({Blocker::Kind::no_room, workload.to_string()})) {
      return as_sentence(message);
    }
    --ledger_.causes_left;
    const std::string cause = examine_pod(cluster(), cluster().scheduler(), pod).cause.sentence;
    return cause.empty() ? as_sentence(message) : cause;
  }

  /// The replacements of evicted pods that have no node, and why.
  std::map<PodId, std::string> missed_replacements() {
    std::map<PodId, std::string> missed;
    std::map<WorkloadName, std::string> causes;  // By controller. Empty for one that misses no pod.
    for (const auto& [pod, message] : refusals_) {
      const api::Meta meta = state_.pod(pod).object.meta;
      if (!ledger_.displaced.contains(meta.key())) {
        continue;
      }
      const auto [cause, is_new] = causes.try_emplace(controller_of(meta));
      if (is_new && !is_made_up_for(meta)) {
        cause->second = cause_of(pod, workload_of(meta), message);
      }
      if (!cause->second.empty()) {
        missed[pod] = cause->second;
      }
    }
    return missed;
  }

  /// `homeless` are the pods that were Pending before the last of the new nodes joined.
  void report_unplaced(const std::map<PodId, std::string>& homeless, bool had_surge) {
    const auto report = [&](PodId pod, const std::function<Blocker()>& judge) {
      if (const auto origin = ledger_.displaced.extract(state_.pod(pod).object.meta.key())) {
        ledger_.note(judge(), origin.key(), origin.mapped());
      }
    };
    for (const auto& refusal : missed_replacements()) {
      report(refusal.first, [&] { return left_pending(cluster(), refusal.first, refusal.second); });
    }
    for (const auto& refusal : homeless) {
      if (bound_.contains(refusal.first)) {
        report(refusal.first,
               [&] { return pending_for_a_while(state_.pod(refusal.first).object.meta, refusal.second, had_surge); });
      }
    }
  }

  void on_pod(PodChange event, PodId pod) override {
    if (event == PodChange::replaced || event == PodChange::deleting) {
      ledger_.placed[workload_of(state_.pod(pod).object.meta)].erase(pod);
      ledger_.pending.erase(pod);
      refusals_.erase(pod);
      bound_.erase(pod);
    }
  }

  void on_bound(PodId pod) override {
    ledger_.placed[workload_of(state_.pod(pod).object.meta)].insert(pod);
    ledger_.pending.erase(pod);
    refusals_.erase(pod);
    bound_.insert(pod);
  }

  void on_refused(const Decision& decision) override {
    if (is_judged(decision.pod)) {
      ledger_.pending.insert(decision.pod);
      refusals_[decision.pod] = decision.message;
    }
  }

  void on_preempting(PodId victim, PodId /*preemptor*/, bool has_run) override {
    if (!has_run) {
      return;
    }
    note_losses(std::array{victim});
    for (Blocker& blocker : blockers_of(state_, victim)) {
      if (blocker.kind == Blocker::Kind::no_controller) {
        blocker.reason = "it is preempted, and has no controller to make it again";
        ledger_.note(std::move(blocker), state_.pod(victim).object.meta.key(), state_.pod(victim).object.node_name);
      }
    }
  }

  ClusterState& state_;
  RollLedger& ledger_;
  std::map<PodId, std::string> refusals_;
  std::set<PodId> bound_;
};

/// What a plan has placed is running by the time of the upgrade.
RollLedger open_ledger(ClusterState& state) {
  RollLedger ledger;
  ledger.roll.nodes_before = ledger.roll.peak_nodes = state.nodes().present().count();
  for (const PodId id : state.all_pods()) {
    const PodRecord& pod = state.pod(id);
    (pod.node ? ledger.placed[workload_of(pod.object.meta)] : ledger.pending).insert(id);
    ledger.placed_at_start[controller_of(pod.object.meta)] += pod.node ? 1U : 0U;
    if (pod.node && pod.object.node_name.empty()) {
      mark_running(state, id);
    }
  }
  return ledger;
}

/// Pods that are missing now for other reasons than the scheduler's, and were not before.
void note_shortfalls(const Shortfalls& before, const Shortfalls& after, RollLedger& ledger) {
  std::map<WorkloadName, std::size_t> missing;
  for (const UncreatedPods& pods : before.not_created) {
    missing[pods.workload] += pods.count;
  }
  for (const UncreatedPods& pods : after.not_created) {
    if (!pods.refusal.empty() && pods.count > missing[pods.workload]) {
      ledger.note({.kind = Blocker::Kind::not_created,
                   .subject = pods.workload.to_string(),
                   .reason = "its pods cannot be made again: " + pods.refusal,
                   .fix = "mend that first; berth explain with --drain shows how"},
                  "", "");
    }
  }
}

}  // namespace

Roll roll_nodes(SimulatedCluster& cluster, const Strategy& strategy,
                const std::function<void(std::size_t done, std::size_t total)>& progress) {
  const NodeTable& nodes = cluster.state().nodes();
  std::map<std::string, std::vector<NodeId>> by_zone;
  for (const NodeId node : strategy.nodes) {
    by_zone[nodes[node].meta.labels->value_or(api::zone_label, "")].push_back(node);
  }
  const Shortfalls before = cluster.shortfalls();
  RollLedger ledger = open_ledger(cluster.state());
  const std::size_t total = strategy.nodes.count();
  std::size_t done = 0;
  for (auto& [zone, members] : by_zone) {
    std::ranges::sort(members, {}, [&](NodeId node) { return nodes.name(node); });
    for (std::span<const NodeId> rest = members; !rest.empty();) {
      const std::span<const NodeId> batch =
          rest.first(std::min(rest.size(), strategy.surge + strategy.max_unavailable));
      Step& step = ledger.roll.steps.emplace_back(Step{.zone = zone, .surge = std::min(strategy.surge, batch.size())});
      std::ranges::transform(batch, std::back_inserter(step.nodes), [&](NodeId node) { return nodes.name(node); });
      StepPlayer(cluster, ledger).play(batch);
      rest = rest.subspan(batch.size());
      progress(done += batch.size(), total);
    }
  }
  note_shortfalls(before, cluster.shortfalls(), ledger);
  for (Blocker& blocker : ledger.roll.blockers) {
    make_distinct(blocker.pods);
    make_distinct(blocker.nodes);
  }
  std::ranges::for_each(std::views::values(ledger.roll.waits), make_distinct);
  return std::move(ledger.roll);
}

}  // namespace berth::upgrade
