#include "advice/lint/growth.h"

#include "sim/autoscalers/fleet/allowance.h"
#include "sim/autoscalers/node_autoscaling.h"

namespace berth::lint {

std::size_t more_domains(const SimulatedCluster& cluster, const api::PodSpec& pod, const std::string& key,
                         const NodeSet& nodes, std::size_t most) {
  if (!cluster.autoscaling().adds_nodes()) {
    return 0;
  }
  const scaling::Fleet& fleet = cluster.autoscaling().fleet();
  const scaling::Offers& offers = fleet.offers();
  const Topology& present = cluster.state().nodes().topology(key);
  const auto is_new = [&](const std::string& value) {
    const std::optional<Domain> domain = present.find(value);
    return !domain || !nodes.intersects(present.nodes_in(*domain));
  };
  std::map<std::size_t, scaling::Allowance> allowances;
  std::set<std::string> values;
  std::size_t count = 0;
  for (const scaling::OfferId id :
       fleet.available() & offers.select(*pod.node_rules) & offers.tolerated_by(pod.tolerations)) {
    const scaling::Offer& offer = offers[id];
    if (const scaling::NodePool& pool = fleet.pools()[offer.pool];
        pool.autoscaler == nullptr || !pool.stopped.empty()) {
      continue;
    }
    scaling::Allowance& allowance =
        allowances.try_emplace(offer.pool, cluster.state(), fleet, offer.pool).first->second;
    const std::string* value = offer.label(key);
    while (count < most && allowance.admits(offer.machine->capacity) &&
           (key == api::hostname_label || (value != nullptr && is_new(*value) && values.insert(*value).second))) {
      allowance.take(offer.machine->capacity);
      ++count;
    }
  }
  return count;
}

}  // namespace berth::lint
