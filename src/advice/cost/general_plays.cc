// The actions that any cluster can take.

#include <fmt/ranges.h>

#include <ranges>

#include "advice/cost/action.h"
#include "advice/cost/headroom.h"
#include "base/text.h"
#include "sim/autoscalers/drain_rules.h"
#include "sim/autoscalers/karpenter/objects.h"
#include "sim/autoscalers/scale_down.h"
#include "sim/controllers/displacement.h"

namespace berth::cost {
namespace {

/// Those of the input that may go, the dearest first.
std::vector<NodeId> removable_nodes(const SimulatedCluster& cluster) {
  constexpr std::size_t most = 300;
  const scaling::Fleet& fleet = cluster.autoscaling().fleet();
  std::vector<NodeId> nodes = scaling::dearest_first(cluster);
  std::erase_if(nodes, [&, has_prices = fleet.has_prices()](NodeId node) {
    return fleet.launch_of(node) != nullptr || cluster.state().nodes()[node].allocatable.empty() ||
           (has_prices && !fleet.price_of(node));
  });
  nodes.resize(std::min(nodes.size(), most));
  return nodes;
}

/// Those of the nodes that can go together.
std::vector<NodeId> dispensable_among(const Prospects& prospects, std::vector<NodeId> nodes) {
  constexpr std::size_t most_with_headroom = 30;  // Each takes a play of every outage.
  SimulatedCluster& cluster = prospects.cluster;
  std::erase_if(nodes, [&](NodeId node) {
    return prospects.wanted.contains(node) || !scaling::drain_obstacles(cluster, node, scaling::by_hand).empty();
  });
  nodes.resize(std::min(nodes.size(), prospects.headroom == Headroom::none ? nodes.size() : most_with_headroom));
  const Transaction undone(cluster.state().journal());
  const std::size_t stranded = nodes.empty() ? 0 : count_stranded(cluster, prospects.headroom);
  return scaling::thin_out(cluster, std::move(nodes),
                           [&] { return count_stranded(cluster, prospects.headroom) <= stranded; });
}

/// Karpenter ends a machine when its Node is deleted, whatever its pool says about consolidation.
void add_deletion(const SimulatedCluster& cluster, std::span<const NodeId> nodes, Action& action) {
  const NodeTable& all = cluster.state().nodes();
  std::vector<std::string> arguments;
  for (const NodeId node : nodes) {
    if (all[node].meta.labels->contains(api::node_pool_label)) {
      arguments.push_back(all.name(node));
    }
  }
  if (!arguments.empty()) {
    arguments.insert(arguments.begin(), {"delete", "node"});
    action.commands.push_back({.arguments = std::move(arguments)});
  }
}

/// Drains as many as can go, as the real cluster would.
std::optional<Action> remove_nodes(const Prospects& prospects, std::vector<NodeId> nodes) {
  SimulatedCluster& cluster = prospects.cluster;
  const ClusterState& state = cluster.state();
  nodes = dispensable_among(prospects, std::move(nodes));
  for (; !nodes.empty(); nodes.pop_back()) {
    std::vector<std::string> names(nodes.size());
    std::ranges::transform(nodes, names.begin(), [&](NodeId node) { return state.nodes().name(node); });
    Action action{.kind = "remove",
                  .title = fmt::format("Remove {}", counted(nodes.size(), "node")),
                  .commands = {drain_command(state, nodes, names)},
                  .notes = downtime_notes(state, nodes)};
    add_deletion(cluster, nodes, action);
    if (std::ranges::any_of(nodes, [&](NodeId node) { return cluster.autoscaling().autoscaler_of(node) == nullptr; })) {
      action.notes.emplace_back(
          "After the drain, shut the machines down or take them out of their groups, or they cost as much as before.");
    }
    if (scaling::drain_and_remove(cluster, nodes)) {
      return action;
    }
  }
  return std::nullopt;
}

/// One play for each set of remedies that would clear some node of all its obstacles.
void add_unblocking(const Prospects& prospects, std::vector<Rivals>& plays) {
  constexpr std::size_t most = 8;
  SimulatedCluster& cluster = prospects.cluster;
  struct Blockage {
    std::map<std::string, scaling::Remedy> remedies;
    std::vector<NodeId> unmanaged;
  };
  std::vector<Blockage> blockages;
  for (const NodeId node : removable_nodes(cluster)) {
    scaling::NodeAutoscaler* autoscaler = cluster.autoscaling().autoscaler_of(node);
    const std::vector<scaling::Obstacle> obstacles =
        autoscaler != nullptr ? autoscaler->obstacles(node) : scaling::drain_obstacles(cluster, node, scaling::by_hand);
    if (obstacles.empty() ||
        !std::ranges::all_of(obstacles, [](const scaling::Obstacle& one) { return one.remedy.has_value(); })) {
      continue;
    }
    Blockage own;
    std::ranges::for_each(obstacles, [&](const scaling::Obstacle& one) {
      own.remedies.try_emplace(one.remedy.value().summary, one.remedy.value());
    });
    auto same = std::ranges::find_if(blockages, [&](const Blockage& other) {
      return std::ranges::equal(std::views::keys(own.remedies), std::views::keys(other.remedies));
    });
    same = same != blockages.end() ? same : blockages.insert(same, std::move(own));
    if (autoscaler == nullptr) {
      same->unmanaged.push_back(node);
    }
  }
  blockages.resize(std::min(blockages.size(), most));
  for (Blockage& blockage : blockages) {
    plays.push_back({[&prospects, own = std::move(blockage)] {
      Action action{.kind = "unblock", .title = fmt::to_string(fmt::join(std::views::keys(own.remedies), ". "))};
      for (const scaling::Remedy& remedy : std::views::values(own.remedies)) {
        remedy.apply();
        std::ranges::copy(remedy.commands, std::back_inserter(action.commands));
      }
      if (std::optional<Action> removal = remove_nodes(prospects, own.unmanaged)) {
        action.title += ". " + removal->title;
        std::ranges::move(removal->commands, std::back_inserter(action.commands));
        action.notes = std::move(removal->notes);
      }
      return std::optional(std::move(action));
    }});
  }
}

/// The nodes that no autoscaler takes away must be removed by hand for an action to save anything.
std::optional<Action> remove_unmanaged(const Prospects& prospects) {
  std::vector<NodeId> nodes = removable_nodes(prospects.cluster);
  std::erase_if(nodes, [&](NodeId node) { return prospects.cluster.autoscaling().autoscaler_of(node) != nullptr; });
  return remove_nodes(prospects, std::move(nodes));
}

Amount saved_by_removal_alone(const Prospects& prospects) {
  const Amount before = total_of(prospects.cluster);
  const Transaction undone(prospects.cluster.state().journal());
  return remove_unmanaged(prospects) ? before - total_of(prospects.cluster) : Amount();
}

std::optional<Action> set_requests(const Prospects& prospects) {
  SimulatedCluster& cluster = prospects.cluster;
  const sizing::Recommendation& advice = *prospects.requests;
  const Amount saved_anyway = saved_by_removal_alone(prospects);
  const std::vector<PodId> displaced = sizing::roll_out(cluster.state(), advice);
  cluster.autoscaling().fleet().reread_daemon_sets();
  const auto changed = std::ranges::count_if(advice.workloads, &sizing::WorkloadAdvice::has_changes);
  if (changed == 0 || !scaling::place_or_provide(cluster, displaced).empty()) {
    return std::nullopt;
  }
  Action action{.kind = "requests",
                .title = fmt::format("Set the requests of {} by their usage",
                                     counted(static_cast<std::size_t>(changed), "workload")),
                .notes = {"berth recommend gives the reason for each request, and with -o kustomize a patch for Git."},
                .saved_anyway = saved_anyway};
  if (remove_unmanaged(prospects)) {
    action.notes.emplace_back("The saving comes when you then remove nodes. Run berth cost again, and it names them.");
  }
  return action;
}

// A scheduler moves no pod. So each is replaced in turn, as rollouts do over time.
std::optional<Action> pack(const Prospects& prospects) {
  SimulatedCluster& cluster = prospects.cluster;
  ClusterState& state = cluster.state();
  cluster.decide_with(*prospects.packing_scheduler);
  const PodRules rules(state);
  std::vector<PodId> pods = state.all_pods();
  std::erase_if(pods, [&](PodId id) {
    const PodRecord& pod = state.pod(id);
    return !pod.node || eviction_outcome_of(pod.object.meta) != EvictionOutcome::replaced || rules.is_anchored(pod) ||
           pod.object.eviction_blockers.refuses_eviction || cluster.scheduler().hold(pod.object);
  });
  for (const PodId pod : pods) {
    Transaction move(state.journal());
    replace_pod(state, pod);
    if (cluster.scheduler().place_alone(pod)) {
      move.commit();
    }
  }
  return Action{.kind = "pack",
                .title = "Have the scheduler pack pods, with MostAllocated",
                .configuration = prospects.packing_configuration,
                .notes = {"The saving comes as pods are replaced. A managed control plane may not take a "
                          "configuration; berth serve does."}};
}

bool holds_empty_dir(const ClusterState& cluster, std::span<const NodeId> nodes) {
  const auto has_empty_dir = [&](const PodInfo& one) {
    return !one.shape->owner->ties_to_node() && cluster.pod(one.pod).object.eviction_blockers.has_empty_dir;
  };
  return std::ranges::any_of(nodes,
                             [&](NodeId node) { return std::ranges::any_of(cluster.pod_infos(node), has_empty_dir); });
}

}  // namespace

scaling::Command drain_command(const ClusterState& cluster, std::span<const NodeId> nodes,
                               std::vector<std::string> target) {
  target.insert(target.begin(), "drain");
  target.emplace_back("--ignore-daemonsets");
  if (holds_empty_dir(cluster, nodes)) {
    target.emplace_back("--delete-emptydir-data");
  }
  return {.arguments = std::move(target)};
}

std::vector<std::string> downtime_notes(const ClusterState& cluster, std::span<const NodeId> nodes) {
  const std::set<NodeId> drained(nodes.begin(), nodes.end());
  std::map<WorkloadName, bool> is_all_there;
  for (const PodId id : cluster.all_pods()) {
    if (const PodRecord& pod = cluster.pod(id);
        pod.node && scaling::must_move(pod) && pod.shape->owner->kind != api::WorkloadKind::job) {
      bool& entry = is_all_there.try_emplace(workload_of(pod.object.meta), true).first->second;
      entry = entry && drained.contains(*pod.node);
    }
  }
  std::erase_if(is_all_there, [](const auto& entry) { return !entry.second; });
  std::vector<std::string> notes;
  if (!is_all_there.empty()) {
    notes.push_back(
        fmt::format("Risky: this drains every pod of {}{}. To start each new pod before its old one goes, empty "
                    "the nodes first with berth rebalance --evict --empty NODES.",
                    is_all_there.size() > 1 ? counted(is_all_there.size(), "workload") + ", such as " : "",
                    is_all_there.begin()->first.to_string()));
  }
  if (holds_empty_dir(cluster, nodes)) {
    notes.emplace_back("Risky: the drain deletes the data in the pods' emptyDir volumes.");
  }
  return notes;
}

void add_general_plays(const Prospects& prospects, std::vector<Rivals>& plays) {
  const SimulatedCluster& cluster = prospects.cluster;
  plays.push_back({[&prospects] { return remove_nodes(prospects, removable_nodes(prospects.cluster)); }});
  add_unblocking(prospects, plays);
  if (prospects.requests != nullptr) {
    plays.push_back({[&prospects] { return set_requests(prospects); }});
  }
  if (prospects.packing_scheduler != nullptr && !cluster.autoscaling().autoscalers().empty()) {
    plays.push_back({[&prospects] { return pack(prospects); }});
  }
}

}  // namespace berth::cost
