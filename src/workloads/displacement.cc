#include "workloads/displacement.h"

#include <fmt/core.h>

#include "workloads/claims.h"

namespace berth {
namespace {

std::string pool_of_copy(const std::string& node, const std::string& pool) { return fmt::format("{}/{}", node, pool); }

/// The twin holds on its node the devices that the pod holds on its own.
void copy_claims(ClusterState& cluster, const api::Pod& pod, const api::Pod& twin) {
  for (const api::PodClaim& entry : pod.spec->handling->claims) {
    const api::ResourceClaim* own = entry.claim.empty() ? cluster.devices().look_up(pod, entry).claim : nullptr;
    if (own == nullptr || !own->allocation) {
      continue;
    }
    api::Allocation allocation{.devices = own->allocation->devices};
    for (api::AllocatedDevice& device : allocation.devices) {
      device.pool = pool_of_copy(twin.node_name, device.pool);
    }
    const std::string key = cluster.devices().look_up(twin, entry).key;
    store(cluster, api::ResourceClaim{
                       .meta = {.name = key.substr(key.find('/') + 1), .namespace_name = twin.meta.namespace_name},
                       .wishes = own->wishes,
                       .allocation = std::move(allocation),
                       .consumers = {{.name = twin.meta.name}}});
  }
}

/// The same devices and zones, all free.
void copy_hardware(ClusterState& cluster, const std::string& model, const std::string& name) {
  std::vector<api::Object> copies;
  for (const auto& [key, slice] : cluster.devices().all<api::ResourceSlice>()) {
    if (slice.node_name == model) {
      auto& copy = std::get<api::ResourceSlice>(copies.emplace_back(slice));
      copy.meta = {.name = fmt::format("{}/{}", name, key)};
      copy.pool = pool_of_copy(name, slice.pool);
      copy.node_name = name;
    }
  }
  if (const ZoneReport* report = find_in(cluster.zone_reports(), model)) {
    auto& copy = std::get<api::NodeTopology>(copies.emplace_back(report->topology));
    copy.meta = {.name = name};
    for (api::NumaZone& zone : copy.zones) {
      for (const auto& [resource, amounts] : zone.resources) {
        zone.resources[resource].available = amounts.allocatable;
      }
    }
  }
  for (api::Object& copy : copies) {
    store(cluster, std::move(copy));
  }
}

}  // namespace

Fate fate_of(const api::Meta& pod) {
  if (pod.terminating) {
    return Fate::departing;
  }
  if (!pod.owner) {
    return Fate::lost;
  }
  return pod.owner->ties_to_node() ? Fate::tied : Fate::replaced;
}

api::Pod fresh_copy(api::Pod pod, std::string name) {
  return {.meta = {.name = std::move(name),
                   .namespace_name = std::move(pod.meta.namespace_name),
                   .labels = std::move(pod.meta.labels),
                   .owner = std::move(pod.meta.owner)},
          .spec = std::move(pod.spec),
          .moorings = pod.moorings};
}

void replace_pod(ClusterState& cluster, PodId pod) {
  const api::Pod& object = cluster.pod(pod).object;
  release_claims(cluster, object);
  cluster.unplace(pod);
  cluster.update_pod(pod, fresh_copy(object, object.meta.name));
  apply_ephemeral_claims(cluster, object);
}

std::string name_for_copy(const ClusterState& cluster, const std::string& node, std::int64_t number) {
  for (;; ++number) {
    if (std::string name = fmt::format("{}-copy-{}", node, number); !cluster.nodes().find(name)) {
      return name;
    }
  }
}

NodeId copy_node(ClusterState& cluster, NodeId model, const std::string& name) {
  const api::Node& original = cluster.nodes()[model];
  const std::string model_name = original.meta.name;
  api::Node copy{.meta = {.name = name},
                 .taints = original.taints,
                 .allocatable = original.allocatable,
                 .cpu_capacity = original.cpu_capacity,
                 .memory_capacity = original.memory_capacity};
  std::erase_if(copy.taints, [](const api::Taint& taint) { return taint.is_condition(); });
  api::Labels labels;
  for (const auto& [key, value] : *original.meta.labels) {  // Storage drivers too put a node's name in a label.
    labels[key] = key == api::hostname_label || value == model_name ? name : value;
  }
  copy.meta.labels = Shared(std::move(labels));
  const NodeId added = cluster.set_node(std::move(copy));

  if (const auto* drivers = cluster.storage().find<api::CsiNode>(model_name)) {
    api::CsiNode same = *drivers;
    same.meta = {.name = name};
    store(cluster, std::move(same));
  }
  copy_hardware(cluster, model_name, name);
  for (const PodId id : cluster.pods_on(model)) {
    const PodRecord& pod = cluster.pod(id);
    if (fate_of(pod.object.meta) != Fate::tied) {
      continue;
    }
    api::Pod twin = fresh_copy(pod.object, fmt::format("{}-{}", pod.object.meta.owner->name, name));
    twin.node_name = name;
    while (cluster.find_pod(twin.meta.key())) {
      twin.meta.name += "-1";
    }
    copy_claims(cluster, pod.object, twin);
    cluster.add_pod(std::move(twin), pod.arrival);
  }
  return added;
}

}  // namespace berth
