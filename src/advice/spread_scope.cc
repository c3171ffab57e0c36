#include "advice/spread_scope.h"

namespace berth {

SpreadScope::SpreadScope(const ClusterState& cluster, const PodShape& pod, const api::SpreadConstraint& constraint)
    : nodes(cluster.nodes().topology(constraint.topology_key).labelled()) {
  for (const api::SpreadConstraint& other : *pod.spec->spread) {
    if (other.hard == constraint.hard) {
      nodes &= cluster.nodes().topology(other.topology_key).labelled();
    }
  }
  cluster.matcher().keep_included(constraint, *pod.spec, nodes);
  if (const std::optional<api::Selector> selector = constraint.selector_for(*pod.labels);
      selector && !selector->empty()) {
    pods = cluster.tally({{.selector = selector, .namespaces = {pod.namespace_name}}});
  }
}

}  // namespace berth
