#include "plugins/node_resource_topology/reports.h"

namespace berth::plugins::numa {

bool TopologyReports::store(const api::CustomObject& object, bool exists) {
  const auto* topology = object.as<api::NodeTopology>();
  if (topology == nullptr) {
    return false;
  }
  // A report that is listed again knows no more pods than it did.
  if (const TopologyReport* known = find_in(reports_, object.meta.name);
      exists && known != nullptr && !object.meta.uid.empty() && !topology->version.empty() &&
      known->topology.version == topology->version) {
    return false;
  }
  const TopologyReport report{.topology = *topology, .last_assumption = cluster_.last_assumption()};
  set(object.meta.name, exists ? std::optional(report) : std::nullopt);
  return true;
}

void TopologyReports::set(const std::string& node, std::optional<TopologyReport> report) {
  cluster_.journal().record(
      [this, node, before = exchange_entry(reports_, node, std::move(report))] { set(node, before); });
  if (const auto id = cluster_.nodes().find(node)) {
    cluster_.touch(*id);
  }
}

// Whether the report can know of this pod may have changed.
void TopologyReports::pod_updated(PodId pod, const api::Pod& before) {
  if (const PodRecord& record = cluster_.pod(pod);
      record.node && !empty() && before.node_name != record.object.node_name) {
    cluster_.touch(*record.node);
  }
}

void TopologyReports::pod_left(PodId pod, NodeId node) {
  const PodRecord& record = cluster_.pod(pod);
  const TopologyReport* report = of(node);
  if (report == nullptr || !report->may_know_of(record)) {
    return;
  }
  TopologyReport amended = *report;
  for (const auto& [name, quantity] : api::lasting_requests(api::aligned_part(*record.shape->spec->containers))) {
    amended.departed[name] += quantity;
  }
  set(cluster_.nodes().name(node), std::move(amended));
}

// The same zones, all free.
void TopologyReports::copy_node(const std::string& model, const std::string& name) {
  const TopologyReport* report = find_in(reports_, model);
  if (report == nullptr) {
    return;
  }
  api::NodeTopology copy = report->topology;
  copy.meta = {.name = name};
  for (api::NumaZone& zone : copy.zones) {
    for (const auto& [resource, amounts] : zone.resources) {
      zone.resources[resource].available = amounts.allocatable;
    }
  }
  store(std::move(copy), true);
}

}  // namespace berth::plugins::numa
