// How a ClusterState keeps its reports of zones, and frees what a pod held of a node's hardware.

#include "cluster/cluster_state.h"

namespace berth {

void ClusterState::exchange_zones(const std::string& node, std::optional<ZoneReport> report) {
  journal_.record(
      [this, node, before = exchange_entry(zone_reports_, node, std::move(report))] { exchange_zones(node, before); });
  if (const auto id = nodes_.find(node)) {
    touch(*id);
  }
}

void ClusterState::set_zones(const std::string& node, std::optional<api::NodeTopology> topology) {
  exchange_zones(node,
                 topology ? std::optional(ZoneReport{.topology = std::move(*topology), .last_assumption = assumptions_})
                          : std::nullopt);
}

void ClusterState::release_hardware(const PodRecord& pod, NodeId node) {
  if (journal_.is_undoing()) {
    return;
  }
  if (const ZoneReport* report = zone_reports_.empty() ? nullptr : find_in(zone_reports_, nodes_.name(node));
      report != nullptr && report->may_know_of(pod)) {
    ZoneReport amended = *report;
    for (const auto& [name, quantity] : api::lasting_requests(api::aligned_part(*pod.shape->spec->containers))) {
      amended.departed[name] += quantity;
    }
    exchange_zones(nodes_.name(node), std::move(amended));
  }
  if (!devices_.plays_controller()) {
    return;
  }
  for (const api::PodClaim& entry : pod.shape->spec->handling->claims) {
    const DeviceTable::Reference found = devices_.look_up(pod.object, entry);
    if (found.claim == nullptr) {
      continue;
    }
    api::ResourceClaim claim = *found.claim;
    if (std::erase_if(claim.consumers, [&](const api::Consumer& one) { return one.is(pod.object.meta); }) > 0 &&
        claim.consumers.empty()) {
      claim.allocation.reset();
    }
    const bool was_made_here = !entry.template_name.empty() && claim.meta.uid.empty() && claim.owner_uid.empty();
    set_devices(found.key, was_made_here ? std::nullopt : std::optional(std::move(claim)));
  }
}

}  // namespace berth
