#include "advice/fixes/workload_fixes.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "advice/rebalance/nodes_to_clear.h"
#include "advice/subject.h"
#include "base/text.h"
#include "sim/controllers/controller.h"
#include "sim/node_changes.h"

namespace berth {
namespace {

bool lacks_only_room(const NodeVerdict& verdict) {
  return !verdict.refusals.empty() &&
         std::ranges::all_of(verdict.refusals, [](const Refusal& one) { return one.resource.has_value(); });
}

/// Of any one workload. Without a disruption budget, a drain does not wait for the replacements of the last.
/// A pod that has been moved no longer counts as running.
bool moves_over_half(const rebalance::Mover& mover) {
  const ClusterState& cluster = mover.cluster();
  std::map<WorkloadName, std::size_t> moved;
  for (const rebalance::Move& move : mover.moves()) {
    ++moved[workload_of(cluster.pod(cluster.find_pod(move.pod).value()).object.meta)];
  }
  return std::ranges::any_of(moved,
                             [&](const auto& entry) { return entry.second > count_running(cluster, entry.first); });
}

/// Moves the pods that are in the way off the node, or else changes nothing.
bool make_room_on(rebalance::Mover& mover, PodId pending, NodeId node) {
  ClusterState& cluster = mover.cluster();
  const rebalance::Strategy& strategy = mover.wishes().strategies.front();
  const auto can_move = [&](PodId id) {
    return !cluster.pod(id).object.eviction_blockers.has_empty_dir && !mover.restraint(id, strategy);
  };
  rebalance::NodeToClear movable{.node = node, .pods = cluster.pods_on(node)};
  std::erase_if(movable.pods, std::not_fn(can_move));
  std::ranges::stable_sort(movable.pods, {}, [&](PodId pod) { return nominal_use(*cluster.pod(pod).shape); });
  const std::vector<PodId> needed = rebalance::needed_of(mover, pending, movable).value_or(std::vector<PodId>());
  Transaction kept_if_placed(cluster.journal());
  const api::Node before = cluster.nodes()[node];
  edit_node(cluster, node, cordon);
  const auto move = [&](PodId pod) { return mover.move(pod, {.strategy = strategy}).has_value(); };
  if (needed.empty() || !std::ranges::all_of(needed, move) || moves_over_half(mover)) {
    return false;
  }
  edit_node(cluster, node, [&](api::Node& edited) { edited = before; });
  mover.place_pending();
  if (!cluster.pod(pending).node) {
    return false;
  }
  kept_if_placed.commit();
  return true;
}

Fix fix_of(const ClusterState& cluster, const FixSubjects& cast, Move move) {
  const Shared<api::PodSpec>& spec = cluster.pod(cast.pod).object.spec;
  return {.moves = {std::move(move)}, .outcome = {.spec = spec}, .family = cast.family, .original = spec};
}

}  // namespace

std::vector<NodeId> nodes_to_make_room_on(const ClusterState& cluster, PodId pod, const Explanation& explanation) {
  constexpr std::size_t most_tried = 24;
  std::vector<std::pair<std::int64_t, NodeId>> misses;
  for (const NodeVerdict& verdict : explanation.nodes) {
    const auto is_large_enough = [&](const Refusal& one) {
      return cluster.resources()[*one.resource].allocatable[index(verdict.node)] >=
             demand_for(cluster.pod(pod).shape->demands, *one.resource).asked;
    };
    if (lacks_only_room(verdict) && std::ranges::all_of(verdict.refusals, is_large_enough)) {
      misses.emplace_back(verdict.refusals.front().miss, verdict.node);
    }
  }
  std::ranges::sort(misses);
  std::vector<NodeId> nodes(std::min(misses.size(), most_tried));
  std::ranges::transform(std::span(misses).first(nodes.size()), nodes.begin(), [](auto one) { return one.second; });
  return nodes;
}

std::optional<Fix> fix_by_scaling_down(const SimulatedCluster& simulated, const FixSubjects& cast,
                                       const Explanation& explanation) {
  using enum api::WorkloadKind;
  const ClusterState& cluster = simulated.state();
  const api::Meta& meta = cluster.pod(cast.pod).object.meta;
  const auto is_repelled_by_sibling = [&](const NodeVerdict& verdict) {
    return std::ranges::any_of(verdict.refusals, [&](const Refusal& one) {
      return one.code == ReasonCode::existing_anti_affinity && one.blocker &&
             cluster.pod(*one.blocker).object.meta.owner == meta.owner;
    });
  };
  const WorkloadName target = edit_target(simulated, cast.pod);
  const api::WorkloadKind kind = target.owner.kind;
  if (meta.part_of || cast.is_what_if || (kind != deployment && kind != stateful_set && kind != replica_set) ||
      std::ranges::none_of(explanation.nodes, is_repelled_by_sibling) ||
      std::ranges::any_of(explanation.nodes, lacks_only_room)) {
    return std::nullopt;
  }
  std::vector<PodId> staying = pods_of(cluster, workload_of(meta));
  std::erase_if(staying, [&](PodId pod) { return !cluster.pod(pod).node; });
  const std::int64_t placed = std::ssize(staying);
  const auto would_go_first = [&](PodId pod) {
    return ordinal_in(cluster.pod(pod).object.meta.name) > ordinal_in(meta.name);
  };
  if (kind == stateful_set && std::ranges::any_of(staying, would_go_first)) {
    return std::nullopt;
  }
  if (placed >= simulated.replicas_of(target).value_or(placed + 1)) {
    return std::nullopt;  // The pod is the surge of a rollout.
  }
  return fix_of(cluster, cast,
                {.kind = "scale",
                 .cost = 5,
                 .words = fmt::format("scale down to {}, which is all that the anti-affinity has room for",
                                      counted(static_cast<std::size_t>(placed), "replica")),
                 .action = action::ScaleDown{.workload = target, .replicas = placed},
                 .caveat = "If an autoscaler sets the replicas, lower its maxReplicas instead."});
}

std::optional<Fix> fix_by_moving_pods(SimulatedCluster& simulated, Scheduler& scheduler, const FixSubjects& cast,
                                      const Explanation& explanation) {
  constexpr std::size_t most_moved = 10;
  ClusterState& cluster = simulated.state();
  const api::Meta meta = cluster.pod(cast.pod).object.meta;
  const std::vector<NodeId> nodes = nodes_to_make_room_on(cluster, cast.pod, explanation);
  // The command acts on the cluster as it is, with the pod in it.
  if (meta.uid.empty() || cast.is_what_if || nodes.empty()) {
    return std::nullopt;
  }
  const rebalance::DeschedulerPolicy wishes{.strategies = {{.goal = rebalance::Goal::fit}},
                                            .most_moves = most_moved,
                                            .surge = rebalance::Surge::never,
                                            .now = cluster.date()};
  rebalance::Mover mover(simulated, scheduler, wishes);
  const Transaction undone(cluster.journal());
  action::MovePods moving;
  for (const NodeId node : nodes) {
    const auto waiting = std::ranges::find_if(cast.family, [&](PodId pod) { return !cluster.pod(pod).node; });
    if (waiting != cast.family.end() && make_room_on(mover, *waiting, node)) {
      moving.nodes.push_back(cluster.nodes().name(node));
    }
  }
  if (!cluster.pod(cast.pod).node) {
    return std::nullopt;
  }
  for (const rebalance::Move& move : mover.moves()) {
    moving.moves.push_back(
        {.pod = move.pod, .from = cluster.nodes().name(move.from), .to = cluster.nodes().name(move.to)});
  }
  const std::size_t count = moving.moves.size();
  Fix fix = fix_of(
      cluster, cast,
      {.kind = "move",
       .cost = 2 + static_cast<int>(count),
       .words = count == 1 ? fmt::format("move {} to another node, to make room", moving.moves.front().pod)
                           : fmt::format("move {} other pods to other nodes, to make room", count),
       .action = std::move(moving),
       .caveat = "This evicts running pods, within their disruption budgets. If a drain fails, uncordon its node."});
  fix.outcome.node = cluster.nodes().name(cluster.pod(cast.pod).node.value());
  fix.outcome.placed = static_cast<std::size_t>(
      std::ranges::count_if(cast.family, [&](PodId pod) { return cluster.pod(pod).node.has_value(); }));
  return fix;
}

}  // namespace berth
