#include "advice/cost/search/repacker.h"

#include <cmath>
#include <numeric>
#include <optional>

namespace berth::cost {

Repacker::Repacker(const Problem& problem, Dice& dice)
    : problem_(problem), dice_(dice), weights_(problem.resources), nothing_(problem.resources) {
  for (std::size_t resource = 0; resource < problem.resources; ++resource) {
    double pods = 0;
    double sum = 0;
    for (const PodClass& pod : problem.pods) {
      pods += pod.size[resource] > 0 ? static_cast<double>(pod.count) : 0;
      sum += pod.size[resource] * static_cast<double>(pod.count);
    }
    weights_[resource] = sum > 0 ? pods / sum : 0;
  }
}

double Repacker::overflow(const PackedNode& node, const Amounts& coming, const Amounts& going) const {
  double sum = 0;
  for (std::size_t resource = 0; resource < weights_.size(); ++resource) {
    sum += weights_[resource] * std::max(0.0, coming[resource] - going[resource] - node.free()[resource]);
  }
  return sum;
}

bool Repacker::insert(std::span<PackedNode> nodes, std::uint32_t pod) {
  const PodClass& kind = problem_.pods[pod];
  std::optional<std::size_t> best;
  double least = 0;
  for (std::size_t turn = 0, start = dice_.below(nodes.size()); turn < nodes.size() && (!best || least > 0);
       ++turn, ++steps_) {
    const std::size_t node = (start + turn) % nodes.size();
    const double added = overflow(nodes[node], kind.size, nothing_) - overflows_[node];
    if ((!best || added < least) && fits_in(kind.size, nodes[node].kind().room) && nodes[node].admits(kind)) {
      best = node;
      least = added;
    }
  }
  if (best) {
    nodes[*best].add(pod);
    overflows_[*best] = overflow(nodes[*best], nothing_, nothing_);
  }
  return best.has_value();
}

bool Repacker::try_move(std::span<PackedNode> nodes, std::size_t from) {
  constexpr double temperature = 0.03;
  constexpr double swaps = 0.8;
  const std::size_t to = dice_.below(nodes.size());
  PackedNode& giver = nodes[from];
  PackedNode& taker = nodes[to];
  if (from == to || giver.pods().empty()) {
    return false;
  }
  const std::size_t given = dice_.below(giver.pods().size());
  const PodClass& pod = problem_.pods[giver.pods()[given]];
  const bool is_swap = !taker.pods().empty() && dice_.share() < swaps;
  const std::size_t taken = is_swap ? dice_.below(taker.pods().size()) : 0;
  const PodClass* other = is_swap ? &problem_.pods[taker.pods()[taken]] : nullptr;
  const Amounts& back = is_swap ? other->size : nothing_;
  const double here = overflow(giver, back, pod.size);
  const double there = overflow(taker, pod.size, back);
  const double change = here + there - overflows_[from] - overflows_[to];
  if (other == &pod || change > 10 * temperature || (change > 0 && dice_.share() > std::exp(-change / temperature)) ||
      !taker.admits(pod, other) || (is_swap && !giver.admits(*other, &pod))) {
    return false;
  }
  const std::uint32_t moved = giver.take(given);
  if (is_swap) {
    giver.add(taker.take(taken));
  }
  taker.add(moved);
  overflows_[from] = here;
  overflows_[to] = there;
  return true;
}

bool Repacker::repack(std::span<PackedNode> nodes, std::vector<std::uint32_t> pods) {
  overflows_.assign(nodes.size(), 0);
  std::ranges::sort(pods, std::greater{}, [&](std::uint32_t pod) {
    const PodClass& kind = problem_.pods[pod];
    return std::tuple(!kind.limits.empty(),
                      std::inner_product(weights_.begin(), weights_.end(), kind.size.begin(), 0.0), pod);
  });
  if (!std::ranges::all_of(pods, [&](std::uint32_t pod) { return !nodes.empty() && insert(nodes, pod); })) {
    return false;
  }
  constexpr std::size_t patience = 2000;  // Steps in which the overflow has not fallen by a twentieth.
  constexpr double any = 0.3;             // The share of moves that start from any node.
  std::vector<std::size_t> overfilled;
  double least = std::numeric_limits<double>::infinity();
  for (std::size_t deadline = steps_ + patience; steps_ < deadline;) {
    overfilled.clear();
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      if (overflows_[node] > 0) {
        overfilled.push_back(node);
      }
    }
    if (overfilled.empty()) {
      return true;
    }
    if (const double total = std::accumulate(overflows_.begin(), overflows_.end(), 0.0); total < 0.95 * least) {
      least = total;
      deadline = steps_ + patience;
    }
    for (bool has_moved = false; !has_moved && steps_ < deadline; ++steps_) {
      has_moved =
          try_move(nodes, dice_.share() < any ? dice_.below(nodes.size()) : overfilled[dice_.below(overfilled.size())]);
    }
  }
  return false;
}

}  // namespace berth::cost
