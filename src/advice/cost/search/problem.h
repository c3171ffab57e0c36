#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

/// The choice of a fleet as bin packing, with nothing of Kubernetes left in it.
namespace berth::cost {

inline constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

/// One whole number for each resource that the problem has.
using Amounts = absl::InlinedVector<double, 4>;

/// Each node has a few counters, which its pods raise. A pod may join only while the counter is at most `most`.
struct Limit {
  std::uint32_t counter = 0;
  std::int32_t most = 0;
  bool is_certain = true;  ///< Otherwise it is stricter than the rule that it stands for.

  auto operator<=>(const Limit&) const = default;
};

/// Pods that can take each other's place.
struct PodClass {
  Amounts size;
  std::size_t count = 0;
  std::size_t reach = 0;       ///< The families that the search may put it on, as a position in Problem::reaches.
  std::size_t full_reach = 0;  ///< Those that its rules allow. The search keeps a pod in its zone where that matters.
  std::vector<std::uint32_t> counters;
  std::vector<Limit> limits;
};

/// An offer, or some nodes that are there already and cannot be bought again.
struct NodeClass {
  double cost = 0;
  Amounts room;
  std::size_t family = 0;  ///< The classes of a family differ only in their cost and their size.
  std::size_t pool = 0;
  Amounts capacity;  ///< By its pool's limits.
  std::size_t least = 0;
  std::size_t most = unlimited;
  std::vector<std::uint32_t> counters;  ///< Those that its own pods raise, once for each.
};

struct PoolBounds {
  std::size_t least = 0;
  std::size_t most = unlimited;
  Amounts limits;
};

struct Problem {
  std::size_t resources = 0;
  std::size_t families = 0;
  std::vector<PodClass> pods;
  std::vector<NodeClass> nodes;
  std::vector<PoolBounds> pools;
  std::vector<std::vector<bool>> reaches;  ///< Each is by family.

  [[nodiscard]] bool allows(const PodClass& pod, const NodeClass& node) const {
    return reaches[pod.reach][node.family];
  }
  /// The node classes of each family, the cheapest first.
  [[nodiscard]] std::vector<std::vector<std::size_t>> families_by_cost() const {
    std::vector<std::vector<std::size_t>> all(families);
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      all[nodes[node].family].push_back(node);
    }
    for (std::vector<std::size_t>& family : all) {
      std::ranges::stable_sort(family, {}, [&](std::size_t node) { return nodes[node].cost; });
    }
    return all;
  }
};

inline bool fits_in(const Amounts& size, const Amounts& room) {
  for (std::size_t resource = 0; resource < size.size(); ++resource) {
    if (size[resource] > room[resource]) {
      return false;
    }
  }
  return true;
}

/// Adds `more` to `sum`, `times` times.
inline void add_to(Amounts& sum, const Amounts& more, double times = 1) {
  for (std::size_t resource = 0; resource < sum.size(); ++resource) {
    sum[resource] += times * more[resource];
  }
}

}  // namespace berth::cost
