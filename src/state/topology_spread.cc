#include "state/topology_spread.h"

#include <algorithm>
#include <limits>

namespace berth {

std::shared_ptr<const SelectorCounts> spread_pods(const ClusterState& cluster, const PodShape& pod,
                                                  const std::optional<api::Selector>& selector) {
  return selector && !selector->empty()
             ? cluster.selector_counts({{.selector = selector, .namespaces = {pod.namespace_name}}})
             : nullptr;
}

SpreadScope::SpreadScope(const ClusterState& cluster, const PodShape& pod, const api::SpreadConstraint& constraint)
    : nodes(cluster.nodes().topology(constraint.topology_key).labelled()),
      pods(spread_pods(cluster, pod, constraint.selector_for(*pod.labels))) {
  for (const api::SpreadConstraint& other : *pod.spec->spread) {
    if (other.hard == constraint.hard) {
      nodes &= cluster.nodes().topology(other.topology_key).labelled();
    }
  }
  cluster.matcher().keep_included(constraint, *pod.spec, nodes);
}

void SpreadSkew::count(const NodeTable& table, const api::SpreadConstraint& constraint, const SelectorCounts* pods,
                       const NodeSet& nodes, Use use) {
  const DomainLevels::Basis basis{
      .nodes = &table, .topology = &table.topology(constraint.topology_key), .live_on = &nodes};
  const NodeCounts* placed = pods != nullptr ? &pods->pods : nullptr;
  const auto levels = (use == Use::kept ? counts.count(basis, placed) : counts.follow(basis, placed)).levels();
  std::size_t vacant = basis.topology->domains_among(nodes);
  too_few_domains = std::cmp_less(vacant, constraint.min_domains);
  std::ranges::for_each(levels, [&](const DomainLevels::Level& level) { vacant -= level.domains; });
  constexpr std::int64_t unbounded = std::numeric_limits<std::int32_t>::max();
  lowest = vacant > 0 ? 0 : unbounded;
  second_lowest = vacant > 1 ? 0 : unbounded;
  for (const DomainLevels::Level& level : levels) {
    second_lowest = std::min(second_lowest, level.domains > 1 ? level.pods : std::max(lowest, level.pods));
    lowest = std::min(lowest, level.pods);
  }
}

}  // namespace berth
