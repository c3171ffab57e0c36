#include "sim/autoscalers/spread_domains.h"

#include <algorithm>

namespace berth::scaling {

SpreadDomains::SpreadDomains(const ClusterState& cluster) : nodes_(cluster.nodes()) {
  for (const PodId pod : cluster.all_pods()) {
    for (const api::SpreadConstraint& constraint : *cluster.pod(pod).shape->spec->spread) {
      if (constraint.hard && constraint.topology_key != api::hostname_label) {
        keys_.insert(constraint.topology_key);
      }
    }
  }
}

bool SpreadDomains::is_last_of_one(NodeId node) const {
  return std::ranges::any_of(keys_, [&](const std::string& key) {
    const Topology& topology = nodes_.topology(key);
    const std::optional<Domain> domain = topology.domain_of(node);
    NodeSet others = nodes_.present();
    others.erase(node);
    return domain && !others.intersects(topology.nodes_in(*domain));
  });
}

}  // namespace berth::scaling
