#include "advice/rebalance/make_room.h"

#include "plugins/dynamic_resources/device_store.h"
#include "scheduler/explainer.h"
#include "scheduler/gang_search.h"

#include <algorithm>

namespace berth::rebalance {
namespace {

struct NodeToClear {
  NodeId node;
  std::vector<PodId> pods;
};

/// Those of `pods` that must go for the Pending pod to fit. They come with the most important first, and each stays
/// if it can. Nothing if not even all of them are enough.
std::optional<std::vector<PodId>> needed_of(const Mover& mover, PodId pending, const NodeToClear& all) {
  ClusterState& cluster = mover.cluster();
  const Transaction undone(cluster.journal());
  auto* devices = cluster.find_extension<DeviceStore>();
  std::multimap<PodId, api::ResourceClaim> claims;  // Which a pod loses with its node.
  for (const PodId pod : all.pods) {
    const api::Pod& object = cluster.pod(pod).object;
    for (const api::PodClaim& entry : object.spec->handling->claims) {
      if (const api::ResourceClaim* claim = devices != nullptr ? devices->look_up(object, entry).claim : nullptr) {
        claims.emplace(pod, *claim);
      }
    }
    cluster.unplace(pod);
  }
  if (all.pods.empty() || !mover.scheduler().fits(pending)) {
    return std::nullopt;
  }
  std::vector<PodId> needed;
  for (const PodId pod : all.pods) {
    cluster.place(pod, all.node);
    std::for_each(claims.lower_bound(pod), claims.upper_bound(pod),
                  [&](const auto& one) { devices->set(one.second.meta.key(), std::optional(one.second)); });
    if (!mover.scheduler().fits(pending)) {
      cluster.unplace(pod);
      needed.push_back(pod);
    }
  }
  return needed;
}

/// Those that refuse the pod for nothing but the pods on them.
NodeSet resolvable_nodes(const Mover& mover, PodId pending) {
  NodeSet nodes = mover.cluster().nodes().present();
  for (const RefusedNodes& obstacle : Explainer(mover.scheduler()).obstacles(pending)) {
    if (!obstacle.reads_pods) {
      nodes -= obstacle.nodes;
    }
  }
  return nodes;
}

std::string why_unresolvable(const Mover& mover, PodId pending, const Strategy& strategy) {
  for (const NodeId node : resolvable_nodes(mover, pending)) {
    const auto needed = needed_of(mover, pending, {.node = node, .pods = mover.cluster().pods_on(node)});
    for (const PodId pod : needed.value_or(std::vector<PodId>())) {
      if (const std::optional<std::string> held = mover.restraint(pod, strategy)) {
        return fmt::format("{} is in the way, and {}", mover.cluster().pod(pod).object.meta.key(), *held);
      }
    }
  }
  return "it would fit on no node even if that were empty";
}

/// The nodes that could be cleared, each with all its movable pods. Those that need the fewest moved come first.
std::vector<NodeToClear> candidates(const Mover& mover, PodId pending, const Strategy& strategy) {
  const ClusterState& cluster = mover.cluster();
  const auto size_of = [&](PodId pod) { return nominal_use(*cluster.pod(pod).shape); };
  std::multimap<std::size_t, NodeToClear> by_cost;
  for (const NodeId node : resolvable_nodes(mover, pending)) {
    NodeToClear clearing{.node = node, .pods = cluster.pods_on(node)};
    std::erase_if(clearing.pods, [&](PodId pod) { return mover.restraint(pod, strategy).has_value(); });
    // Small pods stay, since one large one frees as much as several of them.
    std::ranges::stable_sort(clearing.pods, {}, size_of);
    if (const auto needed = needed_of(mover, pending, clearing)) {
      by_cost.emplace(needed->size(), std::move(clearing));
    }
  }
  std::vector<NodeToClear> found;
  found.reserve(by_cost.size());
  for (auto& [cost, clearing] : by_cost) {
    found.push_back(std::move(clearing));
  }
  return found;
}

/// A pod that will not move is struck from the list, and the rest are tried without it.
Mover::Outcome clear(Mover& mover, PodId pending, NodeToClear clearing, const MoveGoal& aim) {
  ClusterState& cluster = mover.cluster();
  std::string obstacle = "the room would go to a pod that is ahead in the queue";
  while (const std::optional<std::vector<PodId>> needed = needed_of(mover, pending, clearing)) {
    Transaction transaction(cluster.journal());
    const auto stuck = std::ranges::find_if(*needed, [&](PodId pod) {
      const Mover::Outcome moved = mover.move(pod, aim);
      if (!moved) {
        obstacle = fmt::format("{} is in the way, and {}", cluster.pod(pod).object.meta.key(), moved.error());
      }
      return !moved;
    });
    if (stuck != needed->end()) {
      std::erase(clearing.pods, *stuck);
      continue;
    }
    mover.place_pending();
    if (!cluster.pod(pending).node) {
      break;
    }
    transaction.commit();
    return {};
  }
  return std::unexpected(obstacle);
}

/// Frees nodes for a gang's members one after another. No pod may move onto a node that a member is to have.
class GangClearing {
 public:
  GangClearing(Mover& mover, const Gang& gang, const Strategy& strategy, const NodeSet* within)
      : mover_(mover), cluster_(mover.cluster()), gang_(gang), strategy_(strategy), within_(within) {}

  Mover::Outcome run() {
    Transaction transaction(cluster_.journal());
    for (std::size_t round = 0; round <= gang_.needed; ++round) {
      const std::optional<std::vector<NodeToClear>> options = find_options();
      if (!options) {
        mover_.place_pending();
        break;
      }
      if (std::ranges::none_of(*options, [&](const NodeToClear& option) { return clear_for_member(option); })) {
        return std::unexpected(obstacle_);
      }
    }
    if (std::ranges::none_of(gang_.members, [&](PodId member) { return cluster_.pod(member).node.has_value(); })) {
      return std::unexpected("the room would go to a pod that is ahead in the queue");
    }
    transaction.commit();
    return {};
  }

 private:
  /// For the first member that does not fit beside the others, each with the pods that must go. Nothing if all fit.
  std::optional<std::vector<NodeToClear>> find_options() {
    SchedulingCycle& steps = mover_.scheduler().cycle();
    const Confinement confined(steps, within_);
    const Transaction undone(cluster_.journal());
    Decisions members = gang_.undecided();
    if (place_greedily(steps, members, gang_.needed) == gang_.needed) {
      return std::nullopt;
    }
    reserved_.reset(cluster_.nodes().capacity());
    std::ranges::for_each(members,
                          [&](const Decision& member) { member.node ? reserved_.insert(*member.node) : void(); });
    const PodId next = std::ranges::find(members, std::optional<NodeId>(), &Decision::node)->pod;
    std::vector<NodeToClear> options = candidates(mover_, next, strategy_);
    for (NodeToClear& option : options) {
      option.pods = needed_of(mover_, next, option).value_or(option.pods);
    }
    obstacle_ = options.empty() ? why_unresolvable(mover_, next, strategy_) : "";
    return options;
  }

  bool clear_for_member(const NodeToClear& option) {
    const MoveGoal aim{.strategy = strategy_,
                       .why = "makes room for " + gang_.name,
                       .is_served_by = [&](NodeId node) { return !reserved_.contains(node); },
                       .otherwise = "which the gang needs"};
    Transaction transaction(cluster_.journal());
    for (const PodId pod : option.pods) {
      if (const Mover::Outcome moved = mover_.move(pod, aim); !moved) {
        obstacle_ = obstacle_.empty()
                        ? fmt::format("{} is in the way, and {}", cluster_.pod(pod).object.meta.key(), moved.error())
                        : obstacle_;
        return false;
      }
    }
    transaction.commit();
    return true;
  }

  Mover& mover_;
  ClusterState& cluster_;
  const Gang& gang_;
  const Strategy& strategy_;
  const NodeSet* within_;
  NodeSet reserved_;
  std::string obstacle_;
};

/// A gang that requires one domain is tried in the few with the most room.
Mover::Outcome make_room_for_gang(Mover& mover, const Gang& gang, const Strategy& strategy) {
  constexpr std::size_t most_domains = 8;
  if (!gang.domain.is_required) {
    return GangClearing(mover, gang, strategy, nullptr).run();
  }
  Decisions members = gang.undecided();
  const std::vector<GangSearch::Room> rooms = GangSearch(mover.scheduler().cycle(), members).rooms(gang.domain.key);
  std::string obstacle = "no node has the label " + gang.domain.key;
  for (std::size_t tried = 0; tried < std::min(most_domains, rooms.size()); ++tried) {
    const NodeSet nodes = nodes_of_domain(mover.cluster(), gang.domain.key, rooms[rooms.size() - 1 - tried].value);
    const Mover::Outcome cleared = GangClearing(mover, gang, strategy, &nodes).run();
    if (cleared) {
      return {};
    }
    obstacle = tried == 0 ? cleared.error() : obstacle;
  }
  return std::unexpected(obstacle);
}

}  // namespace

Mover::Outcome make_room(Mover& mover, PodId pending, const Strategy& strategy) {
  if (const std::optional<Gang> gang = mover.scheduler().gang_of(pending)) {
    return gang->refusal.empty() ? make_room_for_gang(mover, *gang, strategy) : std::unexpected(gang->refusal);
  }
  const MoveGoal aim{.strategy = strategy, .why = "makes room for " + mover.cluster().pod(pending).object.meta.key()};
  std::string first_obstacle;
  for (NodeToClear& clearing : candidates(mover, pending, strategy)) {
    const Mover::Outcome cleared = clear(mover, pending, std::move(clearing), aim);
    if (cleared) {
      return {};
    }
    first_obstacle = first_obstacle.empty() ? cleared.error() : first_obstacle;
  }
  return std::unexpected(first_obstacle.empty() ? why_unresolvable(mover, pending, strategy) : first_obstacle);
}

}  // namespace berth::rebalance
