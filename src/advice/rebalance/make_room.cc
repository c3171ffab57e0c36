#include "advice/rebalance/make_room.h"

#include <algorithm>

#include "advice/rebalance/gang_room.h"
#include "advice/rebalance/nodes_to_clear.h"

namespace berth::rebalance {
namespace {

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

}  // namespace

Mover::Outcome make_room(Mover& mover, PodId pending, const Strategy& strategy) {
  if (const std::optional<Gang> gang = mover.scheduler().gang_of(pending)) {
    return gang->refusal.empty() ? make_room_for_gang(mover, *gang, strategy) : std::unexpected(gang->refusal);
  }
  const MoveGoal aim{.strategy = strategy, .why = "makes room for " + mover.cluster().pod(pending).object.meta.key()};
  std::string first_obstacle;
  for (NodeToClear& clearing : nodes_to_clear(mover, pending, strategy)) {
    const Mover::Outcome cleared = clear(mover, pending, std::move(clearing), aim);
    if (cleared) {
      return {};
    }
    first_obstacle = first_obstacle.empty() ? cleared.error() : first_obstacle;
  }
  return std::unexpected(first_obstacle.empty() ? why_unresolvable(mover, pending, strategy) : first_obstacle);
}

}  // namespace berth::rebalance
