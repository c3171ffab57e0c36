#include "advice/rebalance/cordoning.h"

#include <algorithm>
#include <span>

#include "sim/node_changes.h"

namespace berth::rebalance {

// A profile that spreads sends each pod to the emptiest node, which is the next to be emptied. So all the candidates
// are cordoned at first, and the fullest are uncordoned again as their room is needed.
std::vector<NodeId> Cordoning::choose(const std::vector<NodeId>& candidates, const NodeSet& idle,
                                      Obstacles& obstacles) {
  const Transaction undone(cluster_.journal());
  for (const NodeId node : idle) {
    edit_node(cluster_, node, cordon);
  }
  for (const NodeId node : candidates) {
    uncordoned_[node] = cluster_.nodes()[node];
    edit_node(cluster_, node, cordon);
  }
  std::vector<NodeId> chosen;
  for (std::vector<NodeId> closed = candidates; !closed.empty();) {
    const NodeId node = closed.front();
    closed.erase(closed.begin());
    if (const Mover::Outcome emptied = vacate_into_fullest(node, closed)) {
      chosen.push_back(node);
    } else {
      cluster_.set_node(uncordoned_.at(node));
      obstacles[node] =
          emptied.error() + (idle.empty() ? "" : " (Idle nodes count as cordoned here. --empty would use them.)");
    }
  }
  return chosen;
}

Mover::Outcome Cordoning::vacate_into_fullest(NodeId node, std::vector<NodeId>& closed) {
  Transaction transaction(cluster_.journal());
  const std::size_t earlier_moves = mover_.moves().size();
  std::size_t opened = 0;
  for (Mover::Outcome emptied = vacate_(node); !emptied; emptied = vacate_(node)) {
    if (opened == closed.size()) {
      return emptied;
    }
    for (const std::size_t wanted = std::min(closed.size(), (2 * opened) + 1); opened < wanted; ++opened) {
      cluster_.set_node(uncordoned_.at(closed[closed.size() - 1 - opened]));
    }
  }
  NodeSet receivers(cluster_.nodes().capacity());
  for (const Move& move : std::span(mover_.moves()).subspan(earlier_moves)) {
    receivers.insert(move.to);
  }
  for (const NodeId other : std::span(closed).last(opened)) {
    if (!receivers.contains(other)) {
      edit_node(cluster_, other, cordon);
    }
  }
  std::erase_if(closed, [&](NodeId other) { return receivers.contains(other); });
  transaction.commit();
  return {};
}

void Cordoning::empty(std::vector<NodeId> nodes, Obstacles& obstacles) {
  while (!nodes.empty()) {
    Transaction transaction(cluster_.journal());
    std::ranges::for_each(nodes, [&](NodeId node) { mover_.cordon(node); });
    std::vector<std::pair<NodeId, std::string>> failures;
    for (const NodeId node : nodes) {
      if (const Mover::Outcome emptied = vacate_(node); !emptied) {
        failures.emplace_back(node, emptied.error());
      }
    }
    if (failures.empty()) {
      transaction.commit();
      return;
    }
    // The room of those that stay may be enough for the others.
    for (const auto& [node, obstacle] : std::span(failures).subspan(failures.size() / 2)) {
      obstacles[node] = obstacle;
      std::erase(nodes, node);
    }
  }
}

}  // namespace berth::rebalance
