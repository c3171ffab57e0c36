#include "sim/autoscalers/drain_rules.h"

#include <nlohmann/json.hpp>

#include "sim/autoscalers/node_autoscaling.h"
#include "sim/controllers/budgets.h"
#include "sim/node_changes.h"
#include "sim/pod_template.h"

namespace berth::scaling {
namespace {

constexpr std::string_view safe_to_evict_key = "cluster-autoscaler.kubernetes.io/safe-to-evict";

class DrainCheck {
 public:
  DrainCheck(SimulatedCluster& cluster, const DrainRules& rules)
      : cluster_(cluster), state_(cluster.state()), rules_(rules) {}

  std::vector<Obstacle> of_node(NodeId node) {
    const api::Node& object = state_.nodes()[node];
    if (rules_.by_karpenter && object.do_not_disrupt) {
      note_annotation(node, api::do_not_disrupt_annotation, &api::Node::do_not_disrupt);
    }
    if (rules_.by_cluster_autoscaler && object.scale_down_disabled) {
      note_annotation(node, "cluster-autoscaler.kubernetes.io/scale-down-disabled", &api::Node::scale_down_disabled);
    }
    for (const PodInfo& one : state_.pod_infos(node)) {
      const PodRecord& pod = state_.pod(one.pod);
      if (rules_.by_karpenter && is_protected(pod.object)) {
        blame(pod, fmt::format("it has the annotation {}", api::do_not_disrupt_annotation),
              annotate(pod, api::do_not_disrupt_annotation, std::nullopt,
                       [](api::EvictionBlockers& own) { own.do_not_disrupt = false; }));
      }
      if (must_move(pod)) {
        check(pod);
      }
    }
    return std::move(found_);
  }

 private:
  void note_annotation(NodeId node, std::string_view key, bool api::Node::* member) {
    const std::string& name = state_.nodes().name(node);
    found_.push_back({.message = fmt::format("it has the annotation {}", key),
                      .remedy = Remedy{.summary = fmt::format("Remove {} from the node {}", key, name),
                                       .commands = {{.arguments = {"annotate", "node", name, fmt::format("{}-", key)}}},
                                       .apply = [&state = state_, node, member] {
                                         edit_node(state, node, [&](api::Node& edited) { edited.*member = false; });
                                       }}});
  }

  [[nodiscard]] bool is_protected(const api::Pod& pod) const {
    const std::int32_t seconds = pod.eviction_blockers.protected_seconds;
    return pod.eviction_blockers.do_not_disrupt && !pod.meta.terminating &&
           (seconds == 0 || pod.status.started == api::not_yet || state_.date() - seconds < pod.status.started);
  }

  void blame(const PodRecord& pod, std::string_view why, std::optional<Remedy> remedy = std::nullopt) {
    found_.push_back({.message = fmt::format("{}: {}", pod.object.meta.key(), why), .remedy = std::move(remedy)});
  }

  void check(const PodRecord& pod) {
    const bool is_declared_safe = rules_.by_cluster_autoscaler && pod.object.eviction_blockers.safe_to_evict == true;
    if (rules_.by_cluster_autoscaler && !is_declared_safe) {
      check_as_cluster_autoscaler(pod);
    }
    if (!pod.object.meta.owner) {
      if (rules_.spares_bare_pods && !is_declared_safe) {
        blame(pod, "it has no controller to replace it");
      }
    } else if (const Result<api::Pod> made = cluster_.replacement_of(pod.id); !made) {
      blame(pod, "its replacement would be refused: " + made.error().message);
    }
    if (const std::optional<std::string> held = cluster_.scheduler().hold(pod.object)) {
      blame(pod, "its replacement could not be judged: " + *held);
    }
    check_budgets(pod);
  }

  void check_as_cluster_autoscaler(const PodRecord& pod) {
    constexpr api::Time system_pod_grace = 3600;
    const api::Meta& meta = pod.object.meta;
    const auto declare_safe = [&] {
      return annotate(pod, safe_to_evict_key, "true", [](api::EvictionBlockers& own) { own.safe_to_evict = true; });
    };
    if (pod.object.eviction_blockers.safe_to_evict == false) {
      blame(pod, "its annotation forbids eviction", declare_safe());
    } else if (meta.owner && meta.owner->kind == api::WorkloadKind::other) {
      blame(pod, fmt::format("its controller, a {:.64}, is not one of Kubernetes' own", meta.owner->kind_name),
            declare_safe());
    } else if (meta.namespace_name == "kube-system" && budgets_of(state_, meta).empty()) {
      if (meta.created == api::not_yet || state_.date() - system_pod_grace < meta.created) {
        blame(pod, "it is in kube-system, has no disruption budget, and is not yet an hour old");
      }
    } else if (pod.object.eviction_blockers.has_local_disk) {
      blame(pod, "it has local storage", declare_safe());
    }
  }

  // Pods are evicted one after another, so one allowed disruption serves them all.
  void check_budgets(const PodRecord& pod) {
    const std::vector<const api::DisruptionBudget*> budgets = budgets_of(state_, pod.object.meta);
    if (budgets.size() > 1) {
      blame(pod, "it is under several disruption budgets, and the Eviction API refuses such a pod");
      return;
    }
    if (budgets.empty() || budgets.front()->disruptions_allowed.value_or(0) > 0 ||
        (pod.object.status.unready && budgets.front()->always_evicts_unready)) {
      return;
    }
    const api::DisruptionBudget& budget = *budgets.front();
    const BudgetCounts counts = count_pods(cluster_, budget);
    // A budget that only waits for a pod to get well needs no mending.
    const bool is_too_strict = counts.healthy >= counts.expected && counts.unscalable.empty();
    blame(pod, fmt::format("its budget {} allows no disruption", budget.meta.name),
          is_too_strict ? std::optional(loosen(budget)) : std::nullopt);
  }

  Remedy loosen(const api::DisruptionBudget& budget) {
    return {.summary = fmt::format("Let the disruption budget {} allow one pod to be down", budget.meta.key()),
            .commands = {{.arguments = {"--namespace=" + budget.meta.namespace_name, "patch", "pdb/" + budget.meta.name,
                                        "--type=merge", "-p", R"({"spec":{"minAvailable":null,"maxUnavailable":1}})"}}},
            .apply = [&state = state_, mended = budget]() mutable {
              mended.min_available.reset();
              mended.max_unavailable = {.value = 1};
              mended.disruptions_allowed = 1;
              store(state, mended);
            }};
  }

  /// In the workload's template, where that can be changed, and else on the pod. With no `value`, it is removed.
  Remedy annotate(const PodRecord& pod, std::string_view key, const std::optional<std::string>& value,
                  void (*edit)(api::EvictionBlockers&)) {
    using enum api::WorkloadKind;
    const api::Meta& meta = pod.object.meta;
    const WorkloadName workload = workload_of(meta);
    const api::WorkloadKind kind = workload.owner.kind;
    const bool has_template = kind == deployment || kind == stateful_set || kind == daemon_set;
    Command command{.arguments = {"--namespace=" + meta.namespace_name}};
    if (has_template) {
      nlohmann::json patch;
      patch["spec"]["template"]["metadata"]["annotations"][std::string(key)] = value ? nlohmann::json(*value) : nullptr;
      command.arguments.insert(command.arguments.end(), {"patch", workload.resource(), "-p", patch.dump()});
    } else {
      command.arguments.insert(command.arguments.end(), {"annotate", "pod/" + meta.name, "--overwrite",
                                                         fmt::format("{}{}", key, value ? "=" + *value : "-")});
    }
    const std::string subject = has_template ? workload.to_string() : "the pod " + meta.key();
    return {.summary = value ? fmt::format("Mark {} as safe to evict", subject)
                             : fmt::format("Remove {} from {}", key, subject),
            .commands = {std::move(command)},
            .apply = [&state = state_, workload, has_template, only = pod.id, edit] {
              for (const PodId id : has_template ? state.all_pods() : std::vector{only}) {
                if (workload_of(state.pod(id).object.meta) == workload) {
                  api::Pod edited = state.pod(id).object;
                  edit(edited.eviction_blockers);
                  state.update_pod(id, std::move(edited));
                }
              }
            }};
  }

  SimulatedCluster& cluster_;
  ClusterState& state_;
  const DrainRules& rules_;
  std::vector<Obstacle> found_;
};

}  // namespace

std::vector<Obstacle> drain_obstacles(SimulatedCluster& cluster, NodeId node, const DrainRules& rules) {
  return DrainCheck(cluster, rules).of_node(node);
}

}  // namespace berth::scaling
