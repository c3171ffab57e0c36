#include "advice/spread_counts.h"

#include <algorithm>
#include <ranges>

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
  NodeSet counted = topology.labelled();
  for (const api::SpreadConstraint& other : *pod.spec->spread) {
    if (other.hard == constraint.hard) {
      counted &= cluster.nodes().topology(other.topology_key).labelled();
    }
  }
  cluster.matcher().keep_included(constraint, *pod.spec, counted);
  const std::optional<api::Selector> selector = constraint.selector_for(*pod.labels);
  const bool selects_any = selector && !selector->empty();
  const std::shared_ptr<const Tally> tally =
      selects_any ? cluster.tally({{.selector = selector, .namespaces = {pod.namespace_name}}}) : nullptr;

  SpreadCounts counts{.constraint = constraint};
  for (const NodeId node : counted) {
    counts.by_domain[topology.value(topology.domain_of(node).value_or(Domain{}))] +=
        tally ? tally->pods.on(node).live : 0;
  }
  return counts;
}

}  // namespace berth
