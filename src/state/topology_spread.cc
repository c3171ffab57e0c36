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

void SpreadSkew::count(const Topology& topology, const api::SpreadConstraint& constraint, const SelectorCounts* pods,
                       const NodeSet& nodes) {
  counts.reset(topology);
  if (pods != nullptr) {
    counts.add_live(pods->pods, nodes);
  }
  const std::size_t domains = topology.domains_among(nodes);
  too_few_domains = std::cmp_less(domains, constraint.min_domains);
  const std::size_t vacant = domains - counts.occupied().size();
  constexpr std::int64_t unbounded = std::numeric_limits<std::int32_t>::max();
  lowest = vacant > 0 ? 0 : unbounded;
  second_lowest = vacant > 1 ? 0 : unbounded;
  for (const Domain domain : counts.occupied()) {
    second_lowest = std::min(second_lowest, std::max(lowest, counts.in(domain)));
    lowest = std::min(lowest, counts.in(domain));
  }
}

}  // namespace berth
