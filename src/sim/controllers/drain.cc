#include "sim/controllers/drain.h"

#include <fmt/format.h>

#include <algorithm>

namespace berth {

std::optional<PodId> find_running(const ClusterState& cluster, const std::string& key) {
  const auto pod = cluster.find_pod(key);
  return pod && !cluster.pod(*pod).object.node_name.empty() ? pod : std::nullopt;
}

Drain::Drain(const SimulatedCluster& simulated) : simulated_(simulated), cluster_(simulated.state()) {
  for (const auto& [name, budget] : cluster_.listers().budgets()) {
    open_line(budget);
  }
}

Drain::Drain(const SimulatedCluster& simulated, std::span<const PodId> pods)
    : simulated_(simulated), cluster_(simulated.state()) {
  for (const PodId pod : pods) {
    for (const api::DisruptionBudget* budget : budgets_of(cluster_, cluster_.pod(pod).object.meta)) {
      open_line(*budget);
    }
    add(pod);
  }
}

void Drain::open_line(const api::DisruptionBudget& budget) {
  if (const auto [entry, is_new] = lines_.try_emplace(budget.meta.key()); is_new) {
    entry->second = {.budget = &budget,
                     .offset = spare_by_status(budget) - spare_pods(budget, count_pods(simulated_, budget))};
  }
}

std::int64_t Drain::spare_in(const Line& line) const {
  BudgetCounts counts = count_pods(simulated_, *line.budget);
  counts.expected = line.expected;
  return spare_pods(*line.budget, counts) + line.offset;
}

void Drain::add(PodId pod) {
  const PodRecord& record = cluster_.pod(pod);
  const api::Meta& meta = record.object.meta;
  const std::vector<const api::DisruptionBudget*> budgets = budgets_of(cluster_, meta);
  if (budgets.empty() || meta.terminating || record.object.status.running_since == api::not_yet) {
    uncovered_.push_back(meta.key());
  } else if (budgets.size() > 1) {
    covered_twice_.push_back(
        {.pod = meta.key(),
         .node = record.object.node_name,
         .budget = budgets[0]->meta.key(),
         .reason = fmt::format("{} covers it too, and no pod with two budgets can be evicted", budgets[1]->meta.name)});
  } else {
    Line& line = lines_.at(budgets[0]->meta.key());
    record.is_healthy() ? line.waiting.push_back(meta.key()) : line.unready_waiting.push_back(meta.key());
  }
}

void Drain::advance(Line& line, std::vector<PodId>& evictable) {
  const auto evict = [&](const std::string& key) {
    const auto pod = find_running(cluster_, key);
    if (pod) {
      evictable.push_back(*pod);
      line.evicted.push_back(key);
    }
    return pod.has_value();
  };
  std::int64_t spare = spare_in(line);
  if (spare >= 0 || line.budget->always_evicts_unready) {
    std::ranges::for_each(std::exchange(line.unready_waiting, {}), evict);
  }
  for (; spare > 0 && !line.waiting.empty(); line.waiting.pop_front()) {
    spare -= evict(line.waiting.front()) ? 1 : 0;
  }
}

std::vector<PodId> Drain::take_evictable() {
  std::erase_if(lines_,
                [](const auto& entry) { return entry.second.waiting.empty() && entry.second.unready_waiting.empty(); });
  if (!std::exchange(has_started_, true)) {  // The workloads have scaled by now.
    for (auto& [key, line] : lines_) {
      line.expected = count_pods(simulated_, *line.budget).expected;
    }
  }
  std::vector<PodId> evictable;
  for (const std::string& key : std::exchange(uncovered_, {})) {
    if (const auto pod = find_running(cluster_, key)) {
      evictable.push_back(*pod);
    }
  }
  for (auto& [key, line] : lines_) {
    advance(line, evictable);
  }
  return evictable;
}

std::vector<Blocked> Drain::blocked() const {
  std::vector<Blocked> all = covered_twice_;
  std::erase_if(all, [&](const Blocked& one) { return !find_running(cluster_, one.pod); });
  for (const auto& [budget, line] : lines_) {
    const auto pending = std::ranges::find_if(line.evicted, [&](const std::string& key) {
      const auto pod = cluster_.find_pod(key);
      return pod && !cluster_.pod(*pod).node;
    });
    std::string reason = "it allows no disruption";
    if (const std::string unscalable = count_pods(simulated_, *line.budget).unscalable; !unscalable.empty()) {
      reason += fmt::format(", since it selects a pod of {}, which has no replicas to count", unscalable);
    } else if (pending != line.evicted.end()) {
      reason += fmt::format(" while the replacement of {} is Pending", *pending);
    }
    std::vector<std::string> keys = line.unready_waiting;
    keys.insert(keys.end(), line.waiting.begin(), line.waiting.end());
    for (const std::string& key : keys) {
      if (const auto pod = find_running(cluster_, key)) {
        all.push_back({.pod = key, .node = cluster_.pod(*pod).object.node_name, .budget = budget, .reason = reason});
      }
    }
  }
  return all;
}

}  // namespace berth
