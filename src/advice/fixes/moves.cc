// Which plugin's refusal gets which moves, and the moves that answer no refusal of a node's.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "advice/diagnosis.h"
#include "advice/fixes/move.h"
#include "advice/pod_template.h"
#include "advice/subject.h"
#include "base/text.h"
#include "workloads/displacement.h"

namespace berth {
namespace {

using api::PodSpec;
using Moves = std::vector<Move>;

/// No label lets a node that exists reach a volume, but a new node can be made where the volume is.
Moves against_volume_places(const Setback& setback) {
  Moves moves = moves_against_volumes(setback);
  if (setback.is_node_new) {
    add_wanted_labels(setback, moves);
  }
  return moves;
}

}  // namespace

std::vector<Move> moves_against(const Setback& setback) {
  static constexpr auto by_plugin = std::to_array<std::pair<std::string_view, Moves (*)(const Setback&)>>({
      {"NodeUnschedulable", moves_against_cordon},
      {"TaintToleration", moves_against_taint},
      {"NodeAffinity", moves_against_node_rules},
      {"NodePorts", moves_against_ports},
      {"NodeResourcesFit", moves_against_shortfall},
      {"VolumeRestrictions", moves_against_volume_users},
      {"VolumeBinding", against_volume_places},
      {"VolumeZone", against_volume_places},
      {"PodTopologySpread", moves_against_spread},
      {"InterPodAffinity", moves_against_pod_terms},
      {"DTCL", moves_against_expression},
      {"TopologyHierarchy", moves_against_pin},
  });
  for (const auto& [plugin, propose] : by_plugin) {
    if (plugin == setback.refusal.plugin) {
      return propose(setback);
    }
  }
  return {};
}

std::vector<Move> moves_against_hold(const Scheduler& scheduler, const api::Pod& pod) {
  const api::Handling& handling = *pod.spec->handling;
  Moves moves;
  if (scheduler.profile_of(pod) == nullptr) {
    for (const Profile& profile : scheduler.profiles()) {
      const std::string& name = profile.scheduler_name;
      const bool is_slip = nearest(handling.scheduler_name, std::array{std::string_view(name)}).has_value();
      moves.push_back(
          {.kind = "scheduler",
           .cost = is_slip ? 1 : 2,
           .words = "set schedulerName to " + name,
           .action = editing(&PodSpec::handling, [name](api::Handling& edited) { edited.scheduler_name = name; }),
           .caveat = "If another scheduler serves the pod, give berth its configuration with --config."});
    }
  } else if (!handling.gates.empty()) {
    moves.push_back({.kind = "gates",
                     .cost = 2,
                     .words = fmt::format("remove the scheduling gate {}", fmt::join(handling.gates, " and ")),
                     .action = editing(&PodSpec::handling, [](api::Handling& edited) { edited.gates.clear(); }),
                     .caveat = "Whatever set a gate may be about to lift it."});
  }
  return moves;
}

std::optional<Move> move_to_give_way(const OfflineCluster& offline, PodId pod) {
  const ClusterState& cluster = offline.state();
  const api::Meta& meta = cluster.pod(pod).object.meta;
  const api::Workload* workload = offline.find_workload(workload_of(meta));
  if (workload == nullptr || !workload->must_surge()) {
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
              .action = action::GiveWay{cluster.pod(by_seniority(cluster, std::move(old)).back()).object.meta.key()},
              .caveat = "It runs one replica short while it rolls."};
}

std::optional<Move> move_to_renew(const OfflineCluster& offline, PodId pod) {
  const api::Pod& object = offline.state().pod(pod).object;
  // A pod that is applied from a manifest of its own was made from no template, whoever it names as its owner.
  if (const auto written = offline.written(pod); written && !written->is_template) {
    return std::nullopt;
  }
  if (drift_of(offline, object) != Drift::outdated || !pod_from_current_template(offline, object)) {
    return std::nullopt;
  }
  const api::Workload& workload = *template_holder(offline, object.meta);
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
          .caveat = "kubectl cannot make a machine: grow the node's pool."};
}

}  // namespace berth
