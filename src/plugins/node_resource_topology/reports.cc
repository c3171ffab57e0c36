#include "plugins/node_resource_topology/reports.h"

#include <algorithm>

#include "api/resources.h"

namespace berth::plugins::numa {

const TopologyReport* TopologyReports::of(NodeId node) const {
  const TopologyReport* report = find_in(reports_, cluster_.nodes().name(node));
  return report != nullptr && report->topology.expires >= now() ? report : nullptr;
}

std::size_t TopologyReports::count_expired() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(reports_, [this](const auto& entry) { return entry.second.topology.expires < now(); }));
}

bool TopologyReports::orders_bindings(NodeId node) const {
  const auto pins_memory = [](const api::NumaZone& zone) { return zone.resources.contains(api::memory); };
  const TopologyReport* report = of(node);
  return report != nullptr &&
         (report->topology.must_align() || std::ranges::any_of(report->topology.zones, pins_memory));
}

std::string_view TopologyReports::expire() {
  const api::Time before = std::exchange(expired_before_, now());
  std::string_view kind;
  for (const auto& [name, report] : reports_) {
    const bool has_turned = (report.topology.expires < before) != (report.topology.expires < now());
    if (const std::optional<NodeId> node = has_turned ? cluster_.nodes().find(name) : std::nullopt) {
      cluster_.touch(*node);
      kind = api::NodeTopology::kind;
    }
  }
  return kind;
}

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
  newest_ = std::max(newest_, topology->taken.value_or(0));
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
  if (report == nullptr || !report->may_know_of(record) || last_rejected_ == record.object.meta.uid) {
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
