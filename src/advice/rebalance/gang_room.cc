#include "advice/rebalance/gang_room.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "advice/rebalance/nodes_to_clear.h"
#include "scheduler/gang_search.h"

namespace berth::rebalance {
namespace {

/// Frees nodes for a gang's members one after another. No pod may move onto a node that a member is to have.
class GangClearing {
 public:
  GangClearing(Mover& mover, const Gang& gang, const Strategy& strategy, const NodeSet* within)
      : mover_(mover), cluster_(mover.cluster()), gang_(gang), strategy_(strategy), within_(within) {}

  Mover::Outcome run() {
    const Mover::Outcome cleared = clear_without_cordons();
    const std::vector<NodeToClear> whole = cleared ? std::vector<NodeToClear>() : nodes_to_empty();
    if (whole.empty() || !starts_once_emptied(whole)) {
      return cleared;
    }
    std::vector<std::string_view> names(whole.size());
    std::ranges::transform(whole, names.begin(),
                           [&](const NodeToClear& one) -> std::string_view { return cluster_.nodes().name(one.node); });
    return std::unexpected(fmt::format("{}. With cordons there is room: run --empty {}, and then --undo",
                                       cleared.error(), fmt::join(names, ",")));
  }

 private:
  Mover::Outcome clear_without_cordons() {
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

  /// Nodes that would hold the gang if they were empty, each with its pods. None if too few can be emptied.
  std::vector<NodeToClear> nodes_to_empty() {
    const Transaction undone(cluster_.journal());
    std::vector<NodeToClear> chosen;
    while (std::optional<std::vector<NodeToClear>> options = find_options()) {
      for (NodeToClear& option : *options) {
        option.pods = cluster_.pods_on(option.node);
        std::erase_if(option.pods, [&](PodId pod) { return cluster_.pod(pod).object.meta.owner->ties_to_node(); });
      }
      const auto found = std::ranges::find_if(*options, [&](const NodeToClear& option) {
        return !option.pods.empty() && std::ranges::none_of(option.pods, [&](PodId pod) {
          return mover_.restraint(pod, strategy_).has_value();
        });
      });
      if (found == options->end()) {
        return {};
      }
      std::ranges::for_each(chosen.emplace_back(*found).pods, [&](PodId pod) { cluster_.unplace(pod); });
    }
    return chosen;
  }

  bool starts_once_emptied(const std::vector<NodeToClear>& nodes) {
    const Transaction undone(cluster_.journal());
    std::vector<api::Node> uncordoned;
    for (const NodeToClear& one : nodes) {
      uncordoned.insert(uncordoned.end(), cluster_.nodes()[one.node]);
      mover_.cordon(one.node);
    }
    const auto moves = [&](PodId pod) { return mover_.move(pod, {.strategy = strategy_}).has_value(); };
    if (!std::ranges::all_of(nodes, [&](const NodeToClear& one) { return std::ranges::all_of(one.pods, moves); })) {
      return false;
    }
    std::ranges::for_each(uncordoned, [&](const api::Node& node) { cluster_.set_node(node); });
    return !find_options();
  }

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
    std::vector<NodeToClear> options = nodes_to_clear(mover_, next, strategy_);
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

}  // namespace

// A gang that requires one domain is tried in the few with the most room.
Mover::Outcome make_room_for_gang(Mover& mover, const Gang& gang, const Strategy& strategy) {
  constexpr std::size_t most_domains = 8;
  if (!gang.domain.is_required) {
    return GangClearing(mover, gang, strategy, nullptr).run();
  }
  Decisions members = gang.undecided();
  const GangSearch search(mover.scheduler().cycle(), members);
  const std::vector<GangSearch::Room> rooms = search.rooms(GangSearch::Level::of(gang.domain.key));
  std::string obstacle = "no node has the label " + gang.domain.key;
  for (std::size_t tried = 0; tried < std::min(most_domains, rooms.size()); ++tried) {
    const NodeSet nodes = search.nodes_of(rooms[rooms.size() - 1 - tried]);
    const Mover::Outcome cleared = GangClearing(mover, gang, strategy, &nodes).run();
    if (cleared) {
      return {};
    }
    obstacle = tried == 0 ? cleared.error() : obstacle;
  }
  return std::unexpected(obstacle);
}

}  // namespace berth::rebalance
