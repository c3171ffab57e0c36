#include "advice/upgrade/blockers.h"

#include <array>

#include "base/shell.h"
#include "base/text.h"
#include "scheduler/explainer.h"
#include "sim/controllers/displacement.h"

namespace berth::upgrade {
namespace {

Blocker hopeless_budget(const api::DisruptionBudget& budget, const BudgetCounts& counts, std::string subject) {
  const std::string patch = fmt::format("kubectl patch pdb/{} -n {} --type=merge -p ", shell_quoted(budget.meta.name),
                                        shell_quoted(budget.meta.namespace_name));
  if (!counts.unscalable.empty() || counts.expected == 0) {
    return {.kind = Blocker::Kind::budget,
            .subject = std::move(subject),
            .reason = fmt::format("it can never allow an eviction, since {} no replicas to count",
                                  counts.unscalable.empty() ? "its pods have" : counts.unscalable + " has"),
            .fix = "give it a number as minAvailable, which needs no replicas",
            .command = patch + fmt::format(R"('{{"spec":{{"maxUnavailable":null,"minAvailable":{}}}}}')",
                                           std::max<std::int64_t>(0, counts.healthy - 1))};
  }
  // Only a number as minAvailable works for pods that have no replicas to count.
  const std::string spec = needs_scale(budget) ? R"("minAvailable":null,"maxUnavailable":1)"
                                               : fmt::format(R"("minAvailable":{})", counts.expected - 1);
  return {.kind = Blocker::Kind::budget,
          .subject = std::move(subject),
          .reason = fmt::format("it can never allow an eviction, even with {} of {} ready", counts.expected,
                                counted(static_cast<std::size_t>(counts.expected), "pod")),
          .fix = counts.expected == 1 ? "run a second replica or, to accept a short outage, lower the budget"
                                      : "let one pod go at a time",
          .command = fmt::format(R"({}'{{"spec":{{{}}}}}')", patch, spec)};
}

Blocker local_volume(std::string workload) {
  return {.kind = Blocker::Kind::local_data,
          .subject = std::move(workload),
          .reason = "no other node can reach its PersistentVolume",
          .fix = "copy the data to a volume that other nodes can reach, or upgrade the node in place"};
}

/// Whether every term of the volume's affinity names this node, and no other.
bool is_tied_to(const api::PersistentVolume& volume, const api::Node& node) {
  const auto names_it = [&](const api::Requirement& one) {
    return one.op == api::Operator::in && one.values.size() == 1 &&
           (one.key == api::hostname_label || one.values.front() == node.meta.name);
  };
  return !volume.affinity->terms.empty() && std::ranges::all_of(volume.affinity->terms, [&](const api::NodeTerm& term) {
    return std::ranges::any_of(term.labels.requirements(), names_it) ||
           std::ranges::any_of(term.name.requirements(), names_it);
  });
}

bool has_local_volume(const ClusterState& cluster, const PodRecord& pod) {
  return std::ranges::any_of(*pod.object.spec->volumes, [&](const api::PodVolume& one) {
    const api::PersistentVolumeClaim* claim =
        one.ephemeral ? nullptr : cluster.storage().claim_of(pod.object.meta, one);
    const auto* volume =
        claim != nullptr ? cluster.storage().find<api::PersistentVolume>(claim->spec.volume_name) : nullptr;
    return volume != nullptr && is_tied_to(*volume, cluster.nodes()[pod.node.value()]);
  });
}

}  // namespace

std::string_view Blocker::kind_name() const {
  static constexpr auto names = std::to_array<std::string_view>(
      {"budget", "budgetShort", "twoBudgets", "doNotDisrupt", "localData", "noController", "noRoom", "notCreated"});
  return names.at(index(kind));
}

std::vector<Blocker> blockers_of(const ClusterState& cluster, NodeId node) {
  if (!cluster.nodes()[node].do_not_disrupt) {
    return {};
  }
  const std::string name = "node/" + cluster.nodes().name(node);
  return {{.kind = Blocker::Kind::do_not_disrupt,
           .subject = name,
           .reason = "it has the annotation karpenter.sh/do-not-disrupt",
           .fix = "remove the annotation",
           .command = fmt::format("kubectl annotate {} karpenter.sh/do-not-disrupt-", shell_quoted(name))}};
}

std::vector<Blocker> blockers_of(const ClusterState& cluster, PodId pod) {
  const api::Pod& object = cluster.pod(pod).object;
  const std::string workload = workload_of(object.meta).to_string();
  std::vector<Blocker> all;
  if (object.eviction_blockers.do_not_disrupt) {
    all.push_back({.kind = Blocker::Kind::do_not_disrupt,
                   .subject = workload,
                   .reason = "its pods have the annotation karpenter.sh/do-not-disrupt",
                   .fix = object.meta.owner->kind == api::WorkloadKind::job
                              ? "let them finish first, or remove the annotation"
                              : "remove the annotation"});
  }
  if (has_local_volume(cluster, cluster.pod(pod))) {
    all.push_back(local_volume(workload));
  } else if (object.eviction_blockers.has_local_storage) {
    all.push_back({.kind = Blocker::Kind::local_data,
                   .subject = workload,
                   .reason = fmt::format("the data in its {} goes with the node",
                                         object.eviction_blockers.has_empty_dir ? "emptyDir" : "hostPath"),
                   .fix = fmt::format("move the data to a PersistentVolume. If it may be lost, annotate the pods with "
                                      "cluster-autoscaler.kubernetes.io/safe-to-evict=true{}",
                                      object.eviction_blockers.has_empty_dir
                                          ? ", and give kubectl drain the flag --delete-emptydir-data"
                                          : "")});
  }
  if (eviction_outcome_of(object.meta) == EvictionOutcome::lost) {
    all.push_back({.kind = Blocker::Kind::no_controller,
                   .subject = workload,
                   .reason = "it has no controller, so nothing makes it again",
                   .fix = "run it from a Deployment or a Job, or delete it first"});
  }
  return all;
}

Blocker refused_eviction(const SimulatedCluster& cluster, PodId pod, const Blocked& refusal) {
  const std::vector<const api::DisruptionBudget*> budgets =
      budgets_of(cluster.state(), cluster.state().pod(pod).object.meta);
  const api::DisruptionBudget& budget = *budgets.front();
  std::string subject = fmt::format("{}/poddisruptionbudget/{}", budget.meta.namespace_name, budget.meta.name);
  if (budgets.size() > 1) {
    return {.kind = Blocker::Kind::two_budgets,
            .subject = std::move(subject),
            .reason = refusal.reason,
            .fix = "delete one of the two, or narrow its selector"};
  }
  const BudgetCounts counts = count_pods(cluster, budget);
  BudgetCounts at_best = counts;
  at_best.healthy = std::max(counts.healthy, counts.expected);
  if (spare_pods(budget, at_best) <= 0) {
    return hopeless_budget(budget, counts, std::move(subject));
  }
  if (counts.healthy >= counts.expected) {
    return {.kind = Blocker::Kind::budget,
            .subject = std::move(subject),
            .reason = "its status allows no eviction, although all its pods in the input are ready",
            .fix = "its conditions and events tell what the disruption controller lacks",
            .command = fmt::format("kubectl describe pdb/{} -n {}", shell_quoted(budget.meta.name),
                                   shell_quoted(budget.meta.namespace_name))};
  }
  return {.kind = Blocker::Kind::budget_short,
          .subject = std::move(subject),
          .reason = fmt::format("{}, with {} of {} ready", refusal.reason, counts.healthy,
                                counted(static_cast<std::size_t>(counts.expected), "pod")),
          .fix = "it allows evictions once more of its pods are ready, so mend those or make room for them"};
}

Blocker left_pending(SimulatedCluster& cluster, PodId pod, const std::string& cause) {
  const WorkloadName workload = workload_of(cluster.state().pod(pod).object.meta);
  NodeSet others = cluster.state().nodes().present();
  for (const RefusedNodes& refused : Explainer(cluster.scheduler()).obstacles(pod)) {
    if (refused.code == ReasonCode::volume_location) {
      others = others - refused.nodes;
    }
  }
  if (others.empty()) {
    return local_volume(workload.to_string());
  }
  return {.kind = Blocker::Kind::no_room,
          .subject = workload.to_string(),
          .reason = "it fits on no other node. " + cause,
          .fix = "add a node that it fits, or change the pod; berth explain with --drain shows how"};
}

Blocker pending_for_a_while(const api::Meta& pod, const std::string& cause, bool had_surge) {
  return {.kind = Blocker::Kind::no_room,
          .subject = workload_of(pod).to_string(),
          .reason = "it fits on no other node until its own is replaced. " + cause,
          .fix = had_surge ? "a cordoned node still counts in a spread, so set nodeTaintsPolicy: Honor or raise maxSkew"
                           : "have the new node join first, with a higher --surge and --max-unavailable 0"};
}

}  // namespace berth::upgrade
