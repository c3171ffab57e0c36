#include "advice/simulation/node_scaler.h"

#include <algorithm>

#include "sim/autoscalers/scale_up.h"
#include "sim/controllers/budgets.h"

namespace berth::simulation {

void NodeScaler::deliver() {
  for (; !on_order_.empty() && on_order_.begin()->first <= stage_.now(); on_order_.erase(on_order_.begin())) {
    fleet_.add(on_order_.begin()->second);
    ++added_;
    stage_.stir();
  }
}

void NodeScaler::order() {
  if (stage_.pending().empty() || std::exchange(estimated_at_, stage_.version()) == stage_.version() ||
      fleet_.offers().empty()) {
    return;
  }
  const std::vector<PodId> pending(stage_.pending().begin(), stage_.pending().end());
  std::vector<sizing::Offer> coming(on_order_.size());
  std::ranges::transform(on_order_, coming.begin(), [](const auto& entry) { return entry.second; });
  for (const sizing::Offer offer : sizing::nodes_needed(cluster_, scheduler_, fleet_, pending, coming)) {
    on_order_.emplace(stage_.now() + fleet_.pools().pools[offer.pool].delay, offer);
    calm_from_ = stage_.now() + fleet_.pools().cool_down;
  }
}

// As with the cluster autoscaler, ten nodes go at once at most, and only one of them with pods to drain.
void NodeScaler::shrink() {
  constexpr std::size_t most_at_once = 10;
  constexpr Second retry_after = 300;
  const sizing::NodePools& pools = fleet_.pools();
  const Second now = stage_.now();
  due_.resize(cluster_.nodes().capacity());
  std::vector<std::pair<double, NodeId>> candidates;
  for (const auto& [node, pool] : fleet_.members()) {
    std::optional<Second>& due = due_[index(node)];
    const double fullness = sizing::fullness_of(cluster_, node);
    due = fullness < pools.little_used ? std::optional(due.value_or(now + pools.cool_down)) : std::nullopt;
    if (due && *due <= now && calm_from_ <= now && fleet_.size_of(pool) > pools.pools[pool].least) {
      candidates.emplace_back(fullness, node);
    }
  }
  if (candidates.empty()) {
    return;
  }
  std::ranges::sort(candidates);
  candidates.resize(std::min(candidates.size(), most_at_once));
  update_budget_status(stage_.cluster(), WhichBudgets::all);
  for (const auto& [fullness, node] : candidates) {
    const std::size_t pool = fleet_.members().at(node);
    if (fleet_.size_of(pool) <= pools.pools[pool].least) {
      continue;
    }
    const auto moved = drainer_.remove(node);
    due_[index(node)] = moved ? std::nullopt : std::optional(now + retry_after);
    if (!moved) {
      continue;
    }
    fleet_.forget(node);
    ++removed_;
    stage_.stir();
    std::ranges::for_each(*moved, [this](PodId pod) { stage_.restart(pod); });
    if (!moved->empty()) {
      return;
    }
  }
}

double NodeScaler::price_per_hour() const {
  double price = fleet_.price_per_hour();
  for (const auto& [due, offer] : on_order_) {
    price += fleet_.pools().pools[offer.pool].price.value_or(0);
  }
  return price;
}

}  // namespace berth::simulation
