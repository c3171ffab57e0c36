#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "advice/cost/search/problem.h"

namespace berth::cost {

/// One node with its pods. It keeps their rules, but lets them take more room than it has.
class PackedNode {
 public:
  PackedNode(const Problem& problem, std::size_t node_class)
      : problem_(&problem), class_(node_class), free_(problem.nodes[node_class].room) {
    std::ranges::for_each(kind().counters, [this](std::uint32_t counter) { count(counter, 1); });
  }

  [[nodiscard]] std::size_t node_class() const { return class_; }
  [[nodiscard]] const NodeClass& kind() const { return problem_->nodes[class_]; }
  /// Their classes, in no particular order.
  [[nodiscard]] const std::vector<std::uint32_t>& pods() const { return pods_; }
  /// Negative where it is overfilled.
  [[nodiscard]] const Amounts& free() const { return free_; }

  /// Whether the pod's rules let it join, in place of `leaving` if that is given.
  [[nodiscard]] bool admits(const PodClass& pod, const PodClass* leaving = nullptr) const {
    return problem_->allows(pod, kind()) && std::ranges::all_of(pod.limits, [&](const Limit& limit) {
             const auto entry = std::ranges::find(counters_, limit.counter, &Counter::first);
             const auto gone = leaving != nullptr ? std::ranges::count(leaving->counters, limit.counter) : 0;
             return entry == counters_.end() || entry->second - gone <= limit.most;
           });
  }

  void add(std::uint32_t pod_class) {
    pods_.push_back(pod_class);
    account(problem_->pods[pod_class], 1);
  }
  /// Returns the class of the pod that had this position.
  std::uint32_t take(std::size_t position) {
    const std::uint32_t pod_class = std::exchange(pods_[position], pods_.back());
    pods_.pop_back();
    account(problem_->pods[pod_class], -1);
    return pod_class;
  }

 private:
  using Counter = std::pair<std::uint32_t, std::int32_t>;

  void account(const PodClass& pod, std::int32_t sign) {
    add_to(free_, pod.size, -sign);
    std::ranges::for_each(pod.counters, [&](std::uint32_t counter) { count(counter, sign); });
  }

  void count(std::uint32_t counter, std::int32_t change) {
    const auto entry = std::ranges::find(counters_, counter, &Counter::first);
    if (entry == counters_.end()) {
      counters_.emplace_back(counter, change);
    } else if (entry->second + change == 0) {
      counters_.erase(entry);
    } else {
      entry->second += change;
    }
  }

  const Problem* problem_;
  std::size_t class_;
  Amounts free_;
  std::vector<std::uint32_t> pods_;
  std::vector<Counter> counters_;
};

using Packing = std::vector<PackedNode>;

inline double cost_of(std::span<const PackedNode> nodes) {
  double sum = 0;
  std::ranges::for_each(nodes, [&](const PackedNode& node) { sum += node.kind().cost; });
  return sum;
}

/// How many nodes a fleet has of each class and pool, against their bounds.
class Inventory {
 public:
  explicit Inventory(const Problem& problem)
      : problem_(problem), by_class_(problem.nodes.size()), by_pool_(problem.pools.size()) {
    std::ranges::transform(problem.pools, std::back_inserter(left_), &PoolBounds::limits);
  }

  [[nodiscard]] bool can_add(std::size_t node_class) const {
    const NodeClass& node = problem_.nodes[node_class];
    return by_class_[node_class] < node.most && by_pool_[node.pool] < problem_.pools[node.pool].most &&
           fits_in(node.capacity, left_[node.pool]);
  }
  [[nodiscard]] bool lacks(std::size_t node_class) const {
    return by_class_[node_class] < problem_.nodes[node_class].least;
  }
  [[nodiscard]] bool is_short(std::size_t pool) const { return by_pool_[pool] < problem_.pools[pool].least; }

  void add(std::size_t node_class) {
    const NodeClass& node = problem_.nodes[node_class];
    ++by_class_[node_class];
    ++by_pool_[node.pool];
    add_to(left_[node.pool], node.capacity, -1);
  }
  void remove(std::size_t node_class) {
    const NodeClass& node = problem_.nodes[node_class];
    --by_class_[node_class];
    --by_pool_[node.pool];
    add_to(left_[node.pool], node.capacity);
  }

 private:
  const Problem& problem_;
  std::vector<std::size_t> by_class_;
  std::vector<std::size_t> by_pool_;
  std::vector<Amounts> left_;
};

}  // namespace berth::cost
