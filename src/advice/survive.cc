#include "advice/survive.h"

#include "workloads/claims.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "advice/node_changes.h"
#include "base/text.h"
#include "workloads/budgets.h"
#include "workloads/displacement.h"

namespace berth {
namespace {

void make_unreachable(api::Node& node) {
  for (const api::Effect effect : {api::Effect::no_schedule, api::Effect::no_execute}) {
    if (const api::Taint taint{.key = std::string(api::unreachable_taint), .effect = effect};
        std::ranges::count(node.taints, taint) == 0) {
      node.taints.push_back(taint);
    }
  }
  node.allocatable = {};  // Not even a pod that tolerates everything would start.
}

class OutagePlayer {
 public:
  OutagePlayer(ClusterState& cluster, Scheduler& scheduler) : cluster_(cluster), scheduler_(scheduler) {
    std::map<WorkloadName, std::size_t> positions;
    std::unordered_map<const PodShape*, std::size_t> by_shape;
    for (const PodId id : cluster.all_pods()) {
      const PodRecord& pod = cluster.pod(id);
      if (!pod.node || !cluster.nodes().present().contains(*pod.node) || !can_be_hurt(id)) {
        continue;
      }
      const auto [known, is_new_shape] = by_shape.try_emplace(pod.shape, 0);
      if (is_new_shape || !pod.shape->owner) {
        const auto [entry, is_new] = positions.try_emplace(workload_of(pod.object.meta), workloads_.size());
        if (is_new) {
          workloads_.push_back({.workload = entry->first});
        }
        known->second = entry->second;
      }
      workload_by_pod_.resize(index(id) + 1);
      workload_by_pod_[index(id)] = known->second;
      ++workloads_[known->second].replicas;
      healthy_.resize(workloads_.size());
      healthy_[known->second] += is_healthy(pod) ? 1U : 0U;
    }
  }

  void play(Outage& outage) {
    const Transaction undone(cluster_.journal());
    hurt_.clear();
    waiting_.clear();
    stopped_.clear();
    evictions_.clear();
    for (const NodeId node : outage.nodes) {
      edit_node(cluster_, node, make_unreachable);
      for (const PodId pod : cluster_.pods_on(node)) {
        if (can_be_hurt(pod)) {
          ++outage.displaced;
          note_stopped(pod);
          leave_lost_node(pod, node);
        }
      }
    }
    reschedule(outage);
    for (const auto& [position, pods] : stopped_) {
      const api::WorkloadKind kind = workloads_[position].workload.owner.kind;
      // A Job serves nobody meanwhile: it is hurt only if it cannot go on.
      if (pods.size() >= healthy_[position] && kind != api::WorkloadKind::job && kind != api::WorkloadKind::cron_job) {
        casualty(position).loses_every_replica = true;
      }
    }
    for (auto& [position, casualty] : hurt_) {
      outage.casualties.push_back(std::move(casualty));
    }
    std::ranges::sort(outage.casualties, {}, &Casualty::workload);
  }

 private:
  [[nodiscard]] bool can_be_hurt(PodId pod) const {
    const Fate fate = fate_of(cluster_.pod(pod).object.meta);
    return fate == Fate::replaced || fate == Fate::lost;
  }

  Casualty& casualty(std::size_t position) { return hurt_.try_emplace(position, workloads_[position]).first->second; }

  void note_stopped(PodId pod) {
    if (can_be_hurt(pod) && is_healthy(cluster_.pod(pod))) {
      stopped_[workload_by_pod_[index(pod)]].insert(pod);
    }
  }

  void strand(PodId pod, std::string message) {
    if (Casualty& hurt = casualty(workload_by_pod_[index(pod)]); hurt.not_rescheduled++ == 0) {
      hurt.message = std::move(message);
    }
  }

  void leave_lost_node(PodId pod, NodeId node) {
    if (api::seconds_until_evicted(*cluster_.pod(pod).shape->spec->tolerations, cluster_.nodes()[node].taints)) {
      leave(pod, "no controller makes it again");
    } else {
      strand(pod, "it tolerates an unreachable node for ever, and so is never replaced");
    }
  }

  void leave(PodId pod, std::string_view if_bare) {
    const Fate fate = fate_of(cluster_.pod(pod).object.meta);
    if (fate == Fate::replaced) {
      replace_pod(cluster_, pod);
      waiting_.push_back(pod);
      return;
    }
    cluster_.unplace(pod);
    if (fate == Fate::lost) {
      strand(pod, std::string(if_bare));
    }
  }

  Decision attempt(PodId pod, Outage& outage) {
    if (const std::optional<NodeId> node = cluster_.pod(pod).node) {  // With its gang.
      return {.node = node};
    }
    Decision decision = scheduler_.schedule(pod);
    const std::vector<PodId> victims = decision.victims();
    for (const PodId victim : victims) {
      ++outage.preempted;
      note_stopped(victim);
      if (++evictions_[victim] < most_evictions) {
        leave(victim, "it is preempted, and no controller makes it again");
      } else {
        cluster_.unplace(victim);
        strand(victim, std::string(evicted_for_ever));
      }
    }
    free_claim(cluster_, decision.remedy.freed_claim);
    return victims.empty() && !decision.is_deferred && decision.remedy.freed_claim.empty() ? decision
                                                                                           : attempt(pod, outage);
  }

  void reschedule(Outage& outage) {
    std::vector<std::pair<PodId, std::string>> refused;
    while (!waiting_.empty()) {
      std::vector<PodId> round = std::exchange(waiting_, {});
      std::ranges::sort(round, {}, [&](PodId pod) { return scheduler_.rank(pod); });
      bool may_have_helped = false;
      std::map<PodId, std::string> refused_with_gang;
      for (const PodId pod : round) {
        if (std::string* message = find_in(refused_with_gang, pod); message != nullptr && !cluster_.pod(pod).node) {
          refused.emplace_back(pod, std::move(*message));
        } else if (Decision decision = attempt(pod, outage); decision.node) {
          may_have_helped = !refused.empty();
        } else {
          for (Companion& companion : decision.companions) {
            refused_with_gang[companion.pod] = std::move(companion.decision.message);
          }
          refused.emplace_back(pod, std::move(decision.message));
        }
      }
      if (may_have_helped) {
        std::ranges::transform(std::exchange(refused, {}), std::back_inserter(waiting_),
                               [](const auto& entry) { return entry.first; });
      }
    }
    for (auto& [pod, message] : refused) {
      strand(pod, std::move(message));
    }
  }

  ClusterState& cluster_;
  Scheduler& scheduler_;
  std::vector<Casualty> workloads_;   ///< Each as yet unhurt.
  std::vector<std::size_t> healthy_;  ///< By workload.
  std::vector<std::size_t> workload_by_pod_;
  std::map<std::size_t, Casualty> hurt_;
  std::map<std::size_t, std::set<PodId>> stopped_;  ///< By workload: the healthy pods that this outage has ended.
  std::vector<PodId> waiting_;
  std::map<PodId, std::size_t> evictions_;
};

}  // namespace

std::size_t Survival::survived() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(outages, [](const Outage& outage) { return outage.casualties.empty(); }));
}

Result<Survival> try_outages(ClusterState& cluster, Scheduler& scheduler, const std::string& key,
                             const std::function<void(std::size_t, std::size_t)>& progress) {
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
  OutagePlayer player(cluster, scheduler);
  for (auto& [name, nodes] : domains) {
    player.play(survival.outages.emplace_back(Outage{.name = name, .nodes = std::move(nodes)}));
    if (progress) {
      progress(survival.outages.size(), domains.size());
    }
  }
  return survival;
}

}  // namespace berth
