#include "advice/rebalance/emptier.h"

#include <algorithm>

#include "base/text.h"

namespace berth::rebalance {

Emptier::Emptier(Mover& mover, const NodePressure& pressure, const Strategy& strategy)
    : mover_(mover),
      cluster_(mover.cluster()),
      pressure_(pressure),
      strategy_(strategy),
      idle_(cluster_.nodes().capacity()) {}

std::vector<Violation> Emptier::run() {
  low_ = mover_.gauge().low(strategy_);
  ceilings_ = pressure_.ceilings();
  if (!left_by_cordoning_) {
    left_by_cordoning_ = empty_by_cordoning();
    idle_.reset(idle_.capacity());
  }
  std::vector<Violation> left = *left_by_cordoning_;
  std::erase_if(left, [&](const Violation& one) {
    return !one.is_required && !pressure_.is_in_use(cluster_.nodes().find(one.subject).value());
  });
  std::ranges::move(empty_by_packing(), std::back_inserter(left));
  return left;
}

bool Emptier::is_packed(NodeId node) const {
  return std::ranges::any_of(cluster_.pod_infos(node), [&](const PodInfo& one) {
    return occupies(cluster_.pod(one.pod).object.meta) && pressure_.is_packed(one.pod);
  });
}

bool Emptier::takes_cordon(NodeId node) const {
  return strategy_.cordons == Cordons::always || (strategy_.cordons == Cordons::unless_packed && !is_packed(node));
}

std::optional<std::string> Emptier::restraint(NodeId node) const {
  if (cluster_.nodes()[node].is_kept()) {
    return "its annotation forbids scaling it down";
  }
  if (!mover_.wishes().nodes.matches(*cluster_.nodes()[node].meta.labels)) {
    return "it is not selected by the policy";
  }
  for (const PodId pod : in_order_of_going(cluster_, cluster_.pods_on(node))) {
    if (const std::optional<std::string> held = mover_.restraint(pod, strategy_)) {
      return fmt::format("{}: {}", cluster_.pod(pod).object.meta.key(), *held);
    }
  }
  return std::nullopt;
}

std::string Emptier::why(NodeId node) const {
  return is_named() ? "named by --empty" : pressure_.describe_use(node, low_);
}

Violation Emptier::violation(NodeId node, std::string obstacle) const {
  return {.goal = Goal::empty,
          .subject = cluster_.nodes().name(node),
          .problem = why(node),
          .obstacle = std::move(obstacle),
          .is_required = is_named()};
}

Mover::Outcome Emptier::vacate(NodeId node) {
  if (std::optional<std::string> held = restraint(node)) {
    return std::unexpected(std::move(*held));
  }
  std::vector<PodId> pods = in_order_of_going(cluster_, cluster_.pods_on(node));
  std::ranges::stable_sort(pods, std::greater{}, [&](PodId pod) { return nominal_use(*cluster_.pod(pod).shape); });
  const MoveGoal aim{.strategy = strategy_,
                     .why = why(node),
                     .otherwise = is_named() ? "which is cordoned, or would become hot"
                                             : "which is cordoned, is not in use, or would become hot"};
  Transaction transaction(cluster_.journal());
  for (const PodId pod : pods) {
    if (const Mover::Outcome moved = move_off(pod, aim); !moved) {
      return std::unexpected(fmt::format("{}: {}", cluster_.pod(pod).object.meta.key(), moved.error()));
    }
  }
  transaction.commit();
  return {};
}

// Nothing is gained by filling an idle node, unless the user has said which nodes are to go.
Mover::Outcome Emptier::move_off(PodId pod, MoveGoal aim) {
  std::optional<NodeId> attracting;
  aim.is_served_by = [&](NodeId other) {
    if (cluster_.nodes().cordoned().contains(other)) {
      return false;
    }
    if (idle_.contains(other)) {
      attracting = other;
    }
    return (is_named() || pressure_.is_in_use(other)) && pressure_.stays_cool(other, pod, ceilings_);
  };
  // This refusal is the one to tell, since later ones would blame the cordons that were only tried.
  Mover::Outcome first = mover_.move(pod, aim);
  while (!first && attracting) {
    mover_.cordon(*attracting);
    attracting.reset();
    if (mover_.move(pod, aim)) {
      return {};
    }
  }
  return first;
}

NodeSet Emptier::candidates_for_cordons() const {
  const std::optional<std::set<std::string>>& planned = mover_.wishes().only_cordons;
  if (!is_named() && !planned) {
    NodeSet nodes = pressure_.little_used(strategy_);
    for (const NodeId node : NodeSet(nodes)) {
      nodes.set(node, takes_cordon(node) && !cluster_.nodes()[node].is_kept());
    }
    return nodes;
  }
  NodeSet nodes(cluster_.nodes().capacity());
  for (const std::string& name : is_named() ? strategy_.nodes : *planned) {
    if (const std::optional<NodeId> node = cluster_.nodes().find(name)) {
      nodes.insert(*node);
    }
  }
  return nodes & cluster_.nodes().present();
}

std::vector<Violation> Emptier::empty_by_cordoning() {
  if (strategy_.cordons == Cordons::never) {
    return {};
  }
  const bool is_choosing = !is_named() && !mover_.wishes().only_cordons;
  Cordoning::Obstacles obstacles;
  std::vector<NodeId> nodes;
  for (const NodeId node : pressure_.sorted(candidates_for_cordons(), low_, 1)) {
    const std::optional<std::string> held = restraint(node);
    if (is_choosing && !pressure_.is_in_use(node)) {
      idle_.set(node, !held);
    } else if (held) {
      obstacles[node] = *held;
    } else {
      nodes.push_back(node);
    }
  }
  Cordoning cordoning(mover_, [this](NodeId node) { return vacate(node); });
  cordoning.empty(is_choosing ? cordoning.choose(nodes, idle_, obstacles) : nodes, obstacles);
  std::vector<Violation> left;
  left.reserve(obstacles.size());
  for (auto& [node, obstacle] : obstacles) {
    left.push_back(violation(node, std::move(obstacle)));
  }
  return left;
}

std::vector<Violation> Emptier::empty_by_packing() {
  std::vector<Violation> left;
  NodeSet receivers(cluster_.nodes().capacity());  // They wait a round, so that few pods are moved twice.
  std::size_t seen = mover_.moves().size();
  std::size_t unpacked = 0;
  for (const NodeId node : pressure_.sorted(pressure_.little_used(strategy_), low_, 1)) {
    if (receivers.contains(node) || cluster_.nodes()[node].is_kept() || !pressure_.is_in_use(node) ||
        takes_cordon(node)) {
      continue;
    }
    if (const Mover::Outcome emptied = vacate(node); emptied) {
      for (; seen < mover_.moves().size(); ++seen) {
        receivers.insert(mover_.moves()[seen].to);
      }
    } else if (is_packed(node)) {
      left.push_back(violation(node, emptied.error()));
    } else {
      ++unpacked;
    }
  }
  if (unpacked > 0) {
    left.push_back({.goal = Goal::empty,
                    .subject = counted(unpacked, "node"),
                    .problem = "little used",
                    .obstacle = "emptying them takes --cordon, or a profile that packs"});
  }
  return left;
}

}  // namespace berth::rebalance
