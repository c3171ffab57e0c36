#include "advice/cost/search/first_fleet.h"

#include <cmath>
#include <map>
#include <numeric>
#include <optional>

namespace berth::cost {
namespace {

class FleetBuilder {
 public:
  FleetBuilder(const Problem& problem, const Relaxation& guide)
      : problem_(problem),
        inventory_(problem),
        families_(problem.families_by_cost()),
        by_efficiency_(problem.nodes.size()),
        waiting_(problem.pods.size()) {
    value_pods(guide);
    std::ranges::transform(problem.pods, std::back_inserter(left_), &PodClass::count);
    std::iota(by_efficiency_.begin(), by_efficiency_.end(), 0);
    std::ranges::stable_sort(by_efficiency_, std::greater{}, [&](std::size_t node) { return guide.efficiency[node]; });
    std::vector<std::size_t> choices(problem.reaches.size());
    for (std::size_t reach = 0; reach < choices.size(); ++reach) {
      choices[reach] = static_cast<std::size_t>(std::ranges::count(problem.reaches[reach], true));
    }
    // Those with the least choice first, and then the dearest.
    std::iota(waiting_.begin(), waiting_.end(), 0);
    std::ranges::stable_sort(
        waiting_, {}, [&](std::uint32_t pod) { return std::pair(choices[problem.pods[pod].reach], -values_[pod]); });
  }

  FirstFleet run() {
    for (std::size_t node = 0; node < problem_.nodes.size(); ++node) {
      while (inventory_.lacks(node)) {
        buy(fill(node));
      }
    }
    while (!waiting_.empty()) {
      if (std::optional<PackedNode> best = best_node_for(waiting_.front())) {
        buy(std::move(*best));
      } else {
        found_.homeless.push_back(waiting_.front());
        waiting_.erase(waiting_.begin());
      }
    }
    top_up();
    return std::move(found_);
  }

 private:
  /// The program gives no value to a resource that is plentiful, and yet a pod that needs only that must go somewhere.
  void value_pods(const Relaxation& guide) {
    constexpr double least_share = 0.02;
    Amounts totals(problem_.resources);
    std::ranges::for_each(problem_.pods,
                          [&](const PodClass& pod) { add_to(totals, pod.size, static_cast<double>(pod.count)); });
    values_ = guide.pod_values;
    for (std::size_t pod = 0; pod < values_.size(); ++pod) {
      for (std::size_t resource = 0; resource < problem_.resources; ++resource) {
        values_[pod] += least_share * (guide.bound > 0 ? guide.bound : 1) * problem_.pods[pod].size[resource] /
                        std::max(1.0, totals[resource]);
      }
    }
  }

  /// The most efficient few that hold the pod, and the most efficient of each size.
  [[nodiscard]] std::vector<std::size_t> candidates_for(const PodClass& pod) const {
    constexpr std::size_t leaders = 6;
    constexpr std::size_t for_each_size = 2;
    std::vector<std::size_t> found;
    std::map<int, std::size_t> by_size;
    for (const std::size_t node : by_efficiency_) {
      const NodeClass& kind = problem_.nodes[node];
      if (problem_.allows(pod, kind) && fits_in(pod.size, kind.room) && inventory_.can_add(node) &&
          (by_size[std::ilogb(kind.cost)]++ < for_each_size || found.size() < leaders)) {
        found.push_back(node);
      }
    }
    return found;
  }

  std::optional<PackedNode> best_node_for(std::uint32_t pod) {
    std::optional<PackedNode> best;
    double best_yield = -1;
    for (const std::size_t candidate : candidates_for(problem_.pods[pod])) {
      PackedNode node = shrunk(fill(candidate, pod));
      double value = 0;
      std::ranges::for_each(node.pods(), [&](std::uint32_t one) { value += values_[one]; });
      constexpr double least_cost = 1e-9;
      if (const double yield = value / std::max(node.kind().cost, least_cost);
          !node.pods().empty() && yield > best_yield) {
        best_yield = yield;
        best = std::move(node);
      }
    }
    return best;
  }

  /// The cheapest of its family that holds the same pods.
  [[nodiscard]] PackedNode shrunk(PackedNode node) const {
    Amounts used = node.kind().room;
    add_to(used, node.free(), -1);
    for (const std::size_t other : families_[node.kind().family]) {
      const NodeClass& kind = problem_.nodes[other];
      if (kind.cost >= node.kind().cost) {
        break;
      }
      if (kind.counters.empty() && fits_in(used, kind.room) && inventory_.can_add(other)) {
        PackedNode smaller(problem_, other);
        std::ranges::for_each(node.pods(), [&](std::uint32_t pod) { smaller.add(pod); });
        return smaller;
      }
    }
    return node;
  }

  [[nodiscard]] bool can_take(const PackedNode& node, std::uint32_t pod) const {
    return left_[pod] > 0 && fits_in(problem_.pods[pod].size, node.free()) && node.admits(problem_.pods[pod]);
  }

  /// A pod that a node may take next.
  struct Contender {
    std::uint32_t pod = 0;
    Amounts weights;  ///< By the node's free resources.

    /// High for a large pod that needs most what the node has most of.
    [[nodiscard]] double match(const PackedNode& node) const {
      return std::inner_product(weights.begin(), weights.end(), node.free().begin(), 0.0);
    }
  };

  [[nodiscard]] Contender contender(const NodeClass& node, std::uint32_t pod) const {
    constexpr double urgency = 100;  // A pod with limits has only so many chances.
    Contender made{.pod = pod};
    double length = 0;
    for (std::size_t resource = 0; resource < problem_.resources; ++resource) {
      const double room = std::max(1.0, node.room[resource]);
      const double share = problem_.pods[pod].size[resource] / room;
      made.weights.push_back(share / room);
      length += share * share;
    }
    const double scale = (problem_.pods[pod].limits.empty() ? 1 : urgency) / std::pow(length, 0.4);
    std::ranges::for_each(made.weights, [&](double& weight) { weight *= scale; });
    return made;
  }

  /// Nothing is taken from what is left.
  PackedNode fill(std::size_t node_class, std::optional<std::uint32_t> first = std::nullopt) {
    constexpr std::size_t window_size = 64;
    PackedNode node(problem_, node_class);
    const auto take = [&](std::uint32_t pod) {
      node.add(pod);
      --left_[pod];
    };
    if (first && can_take(node, *first)) {
      take(*first);
    }
    std::vector<Contender> window;
    for (auto next = waiting_.begin();;) {
      std::erase_if(window, [&](const Contender& one) { return !can_take(node, one.pod); });
      for (; next != waiting_.end() && window.size() < window_size; ++next) {
        if (can_take(node, *next)) {
          window.push_back(contender(node.kind(), *next));
        }
      }
      if (window.empty()) {
        break;
      }
      std::pair<double, std::uint32_t> best{-1, 0};
      std::ranges::for_each(window, [&](const Contender& one) { best = std::max(best, {one.match(node), one.pod}); });
      take(best.second);
    }
    std::ranges::for_each(node.pods(), [&](std::uint32_t pod) { ++left_[pod]; });
    return node;
  }

  void buy(PackedNode node) {
    std::ranges::for_each(node.pods(), [&](std::uint32_t pod) { --left_[pod]; });
    std::erase_if(waiting_, [&](std::uint32_t pod) { return left_[pod] == 0; });
    inventory_.add(node.node_class());
    found_.nodes.push_back(std::move(node));
  }

  void top_up() {
    std::vector<std::size_t> by_cost = by_efficiency_;
    std::ranges::stable_sort(by_cost, {}, [&](std::size_t node) { return problem_.nodes[node].cost; });
    for (const std::size_t node : by_cost) {
      while (inventory_.is_short(problem_.nodes[node].pool) && inventory_.can_add(node)) {
        buy(PackedNode(problem_, node));
      }
    }
  }

  const Problem& problem_;
  Inventory inventory_;
  std::vector<std::vector<std::size_t>> families_;
  std::vector<std::size_t> by_efficiency_;
  std::vector<double> values_;  ///< By pod class, as is the next.
  std::vector<std::size_t> left_;
  std::vector<std::uint32_t> waiting_;  ///< The classes that have pods left, the hardest first.
  FirstFleet found_;
};

}  // namespace

FirstFleet first_fleet(const Problem& problem, const Relaxation& guide) { return FleetBuilder(problem, guide).run(); }

}  // namespace berth::cost
