#include "advice/spread_counts.h"

#include <algorithm>
#include <ranges>

#include "state/topology_spread.h"

namespace berth {

std::int64_t SpreadCounts::skew() const {
  if (by_domain.empty()) {
    return 0;
  }
  const auto [fewest, most] = std::ranges::minmax(std::views::values(by_domain));
  return most - fewest;
}

SpreadCounts count_spread(const ClusterState& cluster, const PodShape& pod, const api::SpreadConstraint& constraint) {
  const Topology& topology = cluster.nodes().topology(constraint.topology_key);
  const SpreadScope scope(cluster, pod, constraint);
  SpreadSkew skew;
  skew.count(cluster.nodes(), constraint, scope.pods.get(), scope.nodes);
  SpreadCounts counts{.constraint = constraint};
  for (const NodeId node : scope.nodes) {
    counts.by_domain[topology.value(topology.domain_of(node).value())] = skew.counts->around(node);
  }
  return counts;
}

}  // namespace berth
