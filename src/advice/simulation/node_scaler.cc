#include "advice/simulation/node_scaler.h"

#include <algorithm>

#include "sim/controllers/budgets.h"

namespace berth::simulation {

void NodeScaler::deliver() {
  for (; !on_order_.empty() && on_order_.begin()->first <= stage_.now(); on_order_.erase(on_order_.begin())) {
    fleet_.add(std::move(on_order_.begin()->second));
    ++added_;
    stage_.stir();
  }
}

void NodeScaler::order() {
  if (!autoscaling_.adds_nodes() || stage_.pending().empty() ||
      std::exchange(estimated_at_, stage_.version()) == stage_.version()) {
    return;
  }
  const Transaction undone(stage_.cluster().state().journal());
  for (const auto& [due, launch] : on_order_) {
    fleet_.add({.offer = launch.offer});
  }
  for (scaling::Launch& launch : autoscaling_.scale_up({stage_.pending().begin(), stage_.pending().end()})) {
    const scaling::NodePool& pool = fleet_.pools()[launch.offer.pool];
    calm_from_ = stage_.now() + pool.cool_down;
    on_order_.emplace(stage_.now() + pool.delay, std::move(launch));
  }
}

std::vector<NodeId> NodeScaler::due_nodes(scaling::NodeAutoscaler& autoscaler) {
  const Second now = stage_.now();
  const std::map<NodeId, Second> before = std::exchange(due_[&autoscaler], {});
  std::vector<NodeId> nodes = autoscaler.candidates();
  std::erase_if(nodes, [&](NodeId node) {
    const Second* known = find_in(before, node);
    const Second due = known != nullptr ? *known : now + fleet_.pools()[fleet_.pool_of(node).value()].cool_down;
    due_[&autoscaler][node] = due;
    return std::max(due, calm_from_) > now;
  });
  return nodes;
}

void NodeScaler::note(const scaling::Removal& removal) {
  removed_ += removal.nodes.size();
  added_ += removal.replacements.size();
  stage_.stir();
  std::ranges::for_each(removal.moved, [this](PodId pod) { stage_.restart(pod); });
}

// As with the cluster autoscaler, ten nodes go at once at most, and only one of them with pods to drain.
void NodeScaler::shrink(scaling::NodeAutoscaler& autoscaler) {
  constexpr std::size_t most_at_once = 10;
  constexpr Second retry_after = 300;
  std::vector<NodeId> nodes = due_nodes(autoscaler);
  if (nodes.empty()) {
    return;
  }
  update_budget_status(stage_.cluster(), WhichBudgets::all);
  if (const std::optional<scaling::Removal> merged = autoscaler.merge(nodes)) {
    note(*merged);
    return;
  }
  nodes.resize(std::min(nodes.size(), most_at_once));
  for (const NodeId node : nodes) {
    due_[&autoscaler][node] = stage_.now() + retry_after;
    const auto removal =
        autoscaler.obstacles(node).empty() ? autoscaler.remove(node, true) : std::unexpected(scaling::Obstacle());
    if (!removal) {
      continue;
    }
    due_[&autoscaler].erase(node);
    note(*removal);
    if (!removal->moved.empty()) {
      return;
    }
  }
}

void NodeScaler::shrink() {
  for (const std::unique_ptr<scaling::NodeAutoscaler>& autoscaler : autoscaling_.autoscalers()) {
    if (autoscaling_.adds_nodes()) {
      shrink(*autoscaler);
    }
  }
}

double NodeScaler::price_per_hour() const {
  scaling::Price price = fleet_.price();
  for (const auto& [due, launch] : on_order_) {
    price += launch.offer.price;
  }
  return price.per_hour;
}

}  // namespace berth::simulation
