#include "daemon/peers/reach.h"

#include <algorithm>

namespace berth::peers {
namespace {

/// Apart from the pod's own.
Duties homes_in(const Selection& selection, const std::string& own_namespace) {
  Duties homes;
  for (const Scope& scope : selection) {
    if (scope.namespace_selector) {
      return all_homes();  // A namespace can come to match at any moment.
    }
    for (const std::string& name : scope.namespaces) {
      homes.insert(home_of(name));
    }
  }
  homes.erase(home_of(own_namespace));
  return homes;
}

}  // namespace

Reach reach_of(const PodShape& pod, const std::vector<Dependence>& dependences, std::string_view partition_label) {
  Reach reach;
  for (const auto& [pods, topology_key, only_repels] : dependences) {
    // One holder sees every pod in such a domain, and checks the rule for whichever of two comes second.
    if (only_repels && (topology_key == api::hostname_label || topology_key == partition_label)) {
      continue;
    }
    reach.homes.merge(homes_in(pods->selection, pod.namespace_name));
    if (!only_repels) {
      reach.relies_on.push_back(pods);
    }
  }
  // A device can serve nodes of several partitions, and claims of any namespace.
  if (!reach.homes.empty() || !pod.spec->handling->claims.empty()) {
    reach.homes.insert(home_of(pod.namespace_name));
  }
  return reach;
}

}  // namespace berth::peers
