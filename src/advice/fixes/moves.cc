// Which refusal gets which moves, and the moves that answer no refusal of a node's.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "advice/explain/diagnosis.h"
#include "advice/fixes/move.h"
#include "advice/subject.h"
#include "base/text.h"
#include "sim/controllers/displacement.h"
#include "sim/pod_template.h"

namespace berth {
namespace {

using api::PodSpec;
using Moves = std::vector<Move>;

/// No label lets a node that exists reach a volume, but a new node can be made where the volume is.
Moves against_volume_places(const RefusedPod& refused) {
  Moves moves = moves_against_volumes(refused);
  if (refused.is_node_new) {
    add_wanted_labels(refused, moves);
  }
  return moves;
}

std::optional<Move> move_to_replace_in_place(const ClusterState& cluster, PodId pod) {
  const std::optional<NodeId> node = node_of_daemon(cluster, pod);
  const api::Meta& meta = cluster.pod(pod).object.meta;
  for (const PodId other : node ? cluster.pods_on(*node) : std::vector<PodId>()) {
    if (const api::Meta& old = cluster.pod(other).object.meta; workload_of(old) == workload_of(meta)) {
      return Move{.kind = "strategy",
                  .cost = 1,
                  .words = "roll with maxSurge: 0 and maxUnavailable: 1, so that the old pod leaves its node first",
                  .action = action::GiveWay{old.key()},
                  .caveat = "Each node is without the pod while that is replaced."};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Move> moves_against(const RefusedPod& refused) {
  using enum ReasonCode;
  static constexpr auto by_code = std::to_array<std::pair<ReasonCode, Moves (*)(const RefusedPod&)>>({
      {node_unschedulable, moves_against_cordon},
      {untolerated_taint, moves_against_taint},
      {node_affinity, moves_against_node_rules},
      {host_port, moves_against_ports},
      {insufficient_resource, moves_against_shortfall},
      {volume_in_use, moves_against_volume_users},
      {volume_location, against_volume_places},
      {topology_spread, moves_against_spread},
      {pod_affinity, moves_against_pod_terms},
      {existing_anti_affinity, moves_against_pod_terms},
      {require_annotation, moves_against_expression},
      {topology_annotation, moves_against_pin},
  });
  for (const auto& [code, propose] : by_code) {
    if (code == refused.refusal.code) {
      return propose(refused);
    }
  }
  return {};
}

std::vector<Move> moves_against_hold(const Scheduler& scheduler, const api::Pod& pod) {
  const api::SchedulingSpec& handling = *pod.spec->handling;
  Moves moves;
  if (scheduler.profile_of(pod) == nullptr) {
    for (const Profile& profile : scheduler.profiles()) {
      const std::string& name = profile.scheduler_name;
      if (!nearest(handling.scheduler_name, std::array{std::string_view(name)})) {
        continue;
      }
      moves.push_back(
          {.kind = "scheduler",
           .cost = 1,
           .words = "set schedulerName to " + name,
           .action = editing(&PodSpec::handling, [name](api::SchedulingSpec& edited) { edited.scheduler_name = name; }),
           .caveat = "If another scheduler serves the pod, give berth its configuration with --config."});
    }
  } else if (!handling.gates.empty()) {
    moves.push_back({.kind = "gates",
                     .cost = 2,
                     .words = fmt::format("remove the scheduling gate {}", fmt::join(handling.gates, " and ")),
                     .action = editing(&PodSpec::handling, [](api::SchedulingSpec& edited) { edited.gates.clear(); }),
                     .caveat = "Whatever set a gate may be about to lift it."});
  }
  return moves;
}

std::optional<Move> move_to_give_way(const SimulatedCluster& simulated, PodId pod) {
  const ClusterState& cluster = simulated.state();
  const api::Meta& meta = cluster.pod(pod).object.meta;
  const api::Workload* workload = simulated.manifests().find_workload(workload_of(meta));
  if (workload != nullptr && workload->kind == api::WorkloadKind::daemon_set && workload->max_surge.value > 0) {
    return move_to_replace_in_place(cluster, pod);
  }
  if (workload == nullptr || workload->part || !workload->must_surge()) {
    return std::nullopt;
  }
  std::vector<PodId> old = pods_of(cluster, workload_of(meta));
  std::erase_if(old, [&](PodId other) {
    return cluster.pod(other).object.node_name.empty() || cluster.pod(other).object.meta.owner == meta.owner;
  });
  if (old.empty()) {
    return std::nullopt;
  }
  return Move{.kind = "strategy",
              .cost = 2,
              .words = "roll with maxSurge: 0 and maxUnavailable: 1, so that an old pod leaves first",
              .action = action::GiveWay{cluster.pod(rank_for_deletion(cluster, old, old).back()).object.meta.key()},
              .caveat = "It runs one replica short while it rolls."};
}

std::optional<Move> move_to_renew(const SimulatedCluster& simulated, PodId pod) {
  const api::Pod& object = simulated.state().pod(pod).object;
  // A pod that is applied from a manifest of its own was made from no template, whoever it names as its owner.
  if (const auto written = simulated.written(pod); written && !written->is_template) {
    return std::nullopt;
  }
  if (drift_of(simulated, object) != Drift::outdated || !pod_from_current_template(simulated, object)) {
    return std::nullopt;
  }
  const api::Workload& workload = *template_holder(simulated, object.meta);
  const WorkloadName name = name_of(workload);
  // Deleting a Deployment's pod would only have the old ReplicaSet make another.
  return Move{
      .kind = "renew",
      .cost = 1,
      .words = workload.kind == api::WorkloadKind::deployment
                   ? fmt::format("let {} roll out its current template", name.resource())
                   : fmt::format("delete the pod, so that {} makes it from its current template", name.resource()),
      .action = action::RenewPods{name},
      .caveat = "The Pending pod was made from an earlier template."};
}

Move move_to_add_node(const ClusterState& cluster, NodeId model) {
  const std::string& name = cluster.nodes().name(model);
  const api::Node& node = cluster.nodes()[model];
  const bool is_good_example = !node.unschedulable && std::ranges::none_of(node.taints, guards_the_cluster);
  return {.kind = "node",
          .cost = is_good_example ? 7 : 8,
          .words = "like " + name,
          .action = action::AddNode{.model = name, .name = name_for_copy(cluster, name)},
          .caveat = "That command only shows the node to copy. To get the new one, scale up or add a node pool."};
}

}  // namespace berth
