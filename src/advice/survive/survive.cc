#include "advice/survive/survive.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <unordered_map>

#include "advice/survive/outage_message.h"
#include "base/text.h"
#include "sim/autoscalers/node_autoscaling.h"
#include "sim/controllers/displacement.h"
#include "sim/node_changes.h"
#include "sim/simulation.h"

namespace berth {
namespace {

bool can_be_hurt(const PodRecord& pod) {
  const EvictionOutcome eviction_outcome = eviction_outcome_of(pod.object.meta);
  return eviction_outcome == EvictionOutcome::replaced || eviction_outcome == EvictionOutcome::lost;
}

/// The workloads as they are with every node up.
struct Baseline {
  explicit Baseline(const ClusterState& cluster) {
    std::map<WorkloadName, std::size_t> positions;
    std::unordered_map<const PodShape*, std::size_t> by_shape;
    for (const PodId id : cluster.all_pods()) {
      const PodRecord& pod = cluster.pod(id);
      if (!pod.node || !cluster.nodes().present().contains(*pod.node) || !can_be_hurt(pod)) {
        continue;
      }
      const auto [known, is_new_shape] = by_shape.try_emplace(pod.shape, 0);
      if (is_new_shape || !pod.shape->owner) {
        const auto [entry, is_new] = positions.try_emplace(workload_of(pod.object.meta), workloads.size());
        if (is_new) {
          workloads.push_back({.workload = entry->first});
        }
        known->second = entry->second;
      }
      workload_by_pod.resize(index(id) + 1);
      workload_by_pod[index(id)] = known->second;
      ++workloads[known->second].replicas;
      healthy.resize(workloads.size());
      healthy[known->second] += pod.is_healthy() ? 1U : 0U;
      if (const std::string* group = pod.object.meta.labels->find(api::leader_group_label)) {
        groups[*group].push_back(id);
      }
    }
  }

  std::vector<AffectedWorkload> workloads;  ///< Each as yet unhurt.
  std::vector<std::size_t> healthy;         ///< By workload.
  std::vector<std::size_t> workload_by_pod;
  std::map<std::string, std::vector<PodId>>
      groups;  ///< Of LeaderWorkerSets, by key. One serves only while it is whole.
};

/// One outage. It changes the state, so make it inside a Transaction.
class OutagePlayer final : public Simulation {
 public:
  OutagePlayer(SimulatedCluster& cluster, const Baseline& baseline, Outage& outage)
      : Simulation(cluster, {.shares_refusals = true, .adds_nodes = true}),
        state_(cluster.state()),
        baseline_(baseline),
        outage_(outage) {}

  void play(bool deletes_nodes) {
    for (const NodeId node : outage_.nodes) {
      edit_node(state_, node, make_unreachable);
      for (const PodId pod : state_.pods_on(node)) {
        if (can_be_hurt(state_.pod(pod))) {
          leave_lost_node(pod, node);
        }
      }
    }
    reschedule();
    if (deletes_nodes && !waiting_.empty()) {
      delete_nodes();
      reschedule();
    }
    for (const auto& [position, pods] : stopped_) {
      const api::WorkloadKind kind = baseline_.workloads[position].workload.owner.kind;
      // A Job serves nobody meanwhile: it is hurt only if it cannot go on.
      if (pods.size() >= baseline_.healthy[position] && kind != api::WorkloadKind::job &&
          kind != api::WorkloadKind::cron_job) {
        affected_workload(position).loses_every_replica = true;
      }
    }
    for (auto& [position, affected_workload] : hurt_) {
      outage_.affected_workloads.push_back(std::move(affected_workload));
    }
    std::ranges::sort(outage_.affected_workloads, {}, &AffectedWorkload::workload);
  }

 private:
  void reschedule() {
    if (run_to_rest()) {
      wake_all();  // So that each message describes the final state.
      run_to_rest();
    }
    std::vector<PodId> refused(messages_.size());
    std::ranges::copy(std::views::keys(messages_), refused.begin());
    std::ranges::sort(refused, {}, [&](PodId pod) { return cluster().scheduler().rank(pod); });
    for (const PodId pod : refused) {
      strand(pod, messages_[pod]);
      followed_.erase(pod);
      late_.insert(pod);
    }
    messages_.clear();
  }

  /// A StatefulSet makes no second pod of a name while the first may still run.
  void delete_nodes() {
    for (const PodId pod : waiting_) {
      outage_.waiting.push_back(state_.pod(pod).object.meta.key());
      replace(pod);
    }
    for (const NodeId node : outage_.nodes) {
      state_.remove_node(std::string(state_.nodes().name(node)));
    }
    wake_all();
  }

  void replace(PodId pod) {
    check_replacement(pod);
    cluster().replace(pod);
  }

  void check_replacement(PodId pod) {
    if (const Result<api::Pod> allowed = cluster().replacement_of(pod); !allowed) {
      strand(pod, allowed.error().message);
    }
  }

  AffectedWorkload& affected_workload(std::size_t position) {
    return hurt_.try_emplace(position, baseline_.workloads[position]).first->second;
  }

  void note_stopped(PodId pod) {
    if (!can_be_hurt(state_.pod(pod)) || !state_.pod(pod).is_healthy()) {
      return;
    }
    const std::string* key = state_.pod(pod).object.meta.labels->find(api::leader_group_label);
    const std::vector<PodId>* group = key != nullptr ? find_in(baseline_.groups, *key) : nullptr;
    for (const PodId member : group != nullptr ? std::span(*group) : std::span<const PodId>(&pod, 1)) {
      stopped_[baseline_.workload_by_pod[index(member)]].insert(member);
    }
  }

  void strand(PodId pod, std::string message) {
    if (AffectedWorkload& hurt = affected_workload(baseline_.workload_by_pod[index(pod)]);
        hurt.not_rescheduled++ == 0) {
      hurt.message = std::move(message);
    }
  }

  void leave_lost_node(PodId pod, NodeId node) {
    ++outage_.displaced;
    note_stopped(pod);
    if (!api::seconds_until_evicted(*state_.pod(pod).shape->spec->tolerations, state_.nodes()[node].taints)) {
      strand(pod, "it tolerates an unreachable node for ever, and so is never replaced");
    } else if (state_.pod(pod).object.meta.owner->kind == api::WorkloadKind::stateful_set) {
      waiting_.push_back(pod);
    } else if (eviction_outcome_of(state_.pod(pod).object.meta) == EvictionOutcome::replaced) {
      replace(pod);
    } else {
      strand(pod, "no controller makes it again");
      cluster().discard(pod);
    }
  }

  /// A pod that was Pending before is left out, though it may be tried with its gang. So is another scheduler's.
  [[nodiscard]] bool is_followed(PodId pod) const { return followed_.contains(pod); }

  void on_pod(PodChange event, PodId pod) override {
    if (event == PodChange::replaced && !late_.contains(pod) && can_be_hurt(state_.pod(pod)) &&
        !cluster().other_schedulers().serve(state_.pod(pod).object)) {
      followed_.insert(pod);
    }
  }

  void on_bound(PodId pod) override {
    messages_.erase(pod);
    if (!is_followed(pod)) {
      late_.insert(pod);
    } else if (const std::optional<StartFailure> failure = start_failure(state_, pod)) {
      messages_[pod] = fmt::format("it goes to {} and does not run: {}",
                                   state_.nodes().name(state_.pod(pod).node.value()), failure->message);
    }
  }

  void on_refused(const Decision& decision) override {
    if (is_followed(decision.pod)) {
      messages_[decision.pod] = decision.message;
    }
  }

  void on_preempting(PodId victim, PodId /*preemptor*/, bool has_run) override {
    ++outage_.preempted;
    if (!has_run) {
      return;
    }
    note_stopped(victim);
    if (eviction_outcome_of(state_.pod(victim).object.meta) == EvictionOutcome::lost) {
      strand(victim, "it is preempted, and no controller makes it again");
    } else if (can_be_hurt(state_.pod(victim))) {
      check_replacement(victim);
    }
  }

  ClusterState& state_;
  const Baseline& baseline_;
  Outage& outage_;
  std::map<std::size_t, AffectedWorkload> hurt_;
  std::map<std::size_t, std::set<PodId>> stopped_;  ///< By workload: the healthy pods that this outage has ended.
  std::vector<PodId> waiting_;                      ///< For their node to be deleted.
  std::set<PodId> followed_;
  std::set<PodId> late_;  ///< Pending before the outage, or before its nodes were deleted.
  std::map<PodId, std::string> messages_;
};

void play_outage(SimulatedCluster& simulated, const Baseline& baseline, const std::string& key, Outage& outage,
                 const std::function<void()>& played, bool deletes_nodes = true) {
  const Transaction undone(simulated.state().journal());
  scaling::Fleet& fleet = simulated.autoscaling().fleet();
  if (!key.empty()) {
    fleet.lose(api::Selector(api::Labels{{key, outage.name}}));
  }
  const std::size_t launched = fleet.launch_count();
  OutagePlayer(simulated, baseline, outage).play(deletes_nodes);
  outage.new_nodes = fleet.launch_count() - launched;
  played();
}

}  // namespace

std::size_t Survival::survived() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(outages, [](const Outage& outage) { return outage.affected_workloads.empty(); }));
}

void replay_outage(SimulatedCluster& simulated, const std::string& key, const Outage& outage, bool deletes_nodes,
                   const std::function<void()>& played) {
  Outage again{.name = outage.name, .nodes = outage.nodes};
  play_outage(simulated, Baseline(simulated.state()), key, again, played, deletes_nodes);
}

std::string outage_key(const ClusterState& cluster, const std::string& by) {
  if (!cluster.nodes().topology(by).labelled().empty()) {
    return by;
  }
  if (by == "zone" || by == "region") {
    return std::string(by == "zone" ? api::zone_label : api::region_label);
  }
  return by == "node" ? "" : by;
}

Result<Survival> try_outages(SimulatedCluster& simulated, const std::string& key, const Sharing& sharing) {
  ClusterState& cluster = simulated.state();
  Survival survival{.key = key};
  std::map<std::string, std::vector<NodeId>> domains;
  for (const NodeId node : cluster.nodes().present()) {
    const std::string* name = key.empty() ? &cluster.nodes().name(node) : cluster.nodes()[node].meta.labels->find(key);
    if (name != nullptr) {
      domains[*name].push_back(node);
    } else {
      ++survival.unlabelled;
    }
  }
  if (domains.empty()) {
    return fail("no node has the label \"{:.320}\"{}", key, did_you_mean(key, cluster.nodes().label_keys()));
  }
  const Baseline baseline(cluster);
  survival.outages.reserve(domains.size());
  for (auto& [name, nodes] : domains) {
    survival.outages.push_back({.name = name, .nodes = std::move(nodes)});
  }
  if (sharing.pays(cluster, domains.size())) {
    const auto play = [&](std::size_t position) {
      play_outage(simulated, baseline, key, survival.outages[position], [] {});
      return to_message(survival.outages[position]);
    };
    BERTH_TRY(run_trials(cluster, domains.size(), sharing, play, [&](std::size_t position, std::string_view message) {
      survival.outages.at(position) = outage_from(message);
    }));
    return survival;
  }
  for (std::size_t done = 0; Outage & outage : survival.outages) {
    play_outage(simulated, baseline, key, outage, [&] { sharing.progress(++done, domains.size()); });
  }
  return survival;
}

}  // namespace berth
