#include "sim/autoscalers/estimate/batch.h"

#include <algorithm>

#include "base/text.h"
#include "state/port_index.h"

namespace berth::scaling {
namespace {

using NodeTerms = std::vector<api::NodeTerm>;

NodeTerms in_zones(std::vector<std::string> zones) {
  std::ranges::sort(zones);
  return {{.labels = api::Selector({{.key = std::string(api::zone_label), .op = api::Operator::in, .values = zones}})}};
}

/// Empty for anywhere.
NodeTerms reach_of(const api::PersistentVolume& volume) {
  const api::Labels& labels = *volume.meta.labels;
  const std::string zones = labels.value_or(api::zone_label, labels.value_or(api::beta_zone_label, ""));
  if (!zones.empty() && volume.affinity->terms.empty()) {
    return in_zones(split(zones, api::zone_separator));
  }
  NodeTerms terms = volume.affinity->terms;
  if (!terms.empty()) {
    std::ranges::copy(volume.affinity->migrated_terms, std::back_inserter(terms));
  }
  return terms;
}

NodeTerms reach_of(const ClusterState& cluster, const api::PersistentVolumeClaim& claim) {
  const Storage& storage = cluster.storage();
  if (const auto* bound = storage.find<api::PersistentVolume>(claim.spec.volume_name)) {
    return reach_of(*bound);
  }
  const std::optional<NodeId> selected = cluster.nodes().find(claim.selected_node.value_or(""));
  if (const std::string* zone = selected ? cluster.nodes()[*selected].meta.labels->find(api::zone_label) : nullptr) {
    return in_zones({*zone});
  }
  if (const api::StorageClass* own = storage.class_of(claim); own != nullptr && own->can_provision()) {
    return own->allowed_topologies;
  }
  NodeTerms terms(1);  // It matches no node.
  for (const api::PersistentVolume* free : storage.candidates_for(claim)) {
    const NodeTerms reach = reach_of(*free);
    if (reach.empty()) {
      return {};
    }
    std::ranges::copy(reach, std::back_inserter(terms));
  }
  return terms;
}

}  // namespace

std::vector<Batch> batches_of(const ClusterState& cluster, std::span<const PodId> pods) {
  std::vector<Batch> batches;
  std::unordered_map<const PodShape*, std::size_t> positions;
  for (const PodId pod : pods) {
    const PodShape* shape = cluster.pod(pod).shape;
    const auto [entry, is_new] = positions.try_emplace(shape, batches.size());
    if (is_new) {
      std::ranges::copy_if(shape->demands, std::back_inserter(batches.emplace_back(Batch{.shape = shape}).demands),
                           [](const Demand& demand) { return demand.asked > 0; });
    }
    batches[entry->second].pods.push_back(pod);
  }
  return batches;
}

std::vector<NodeTerms> volume_terms(const ClusterState& cluster, const api::Pod& pod) {
  std::vector<NodeTerms> all;
  for (const api::PodVolume& volume : *pod.spec->volumes) {
    const api::PersistentVolumeClaim* claim = cluster.storage().claim_of(pod.meta, volume);
    if (claim == nullptr) {
      continue;
    }
    // A pod that moves gets its ephemeral volumes anew.
    const api::StorageClass* fresh = volume.ephemeral ? cluster.storage().class_of(*claim) : nullptr;
    NodeTerms terms =
        fresh != nullptr && fresh->can_provision() ? fresh->allowed_topologies : reach_of(cluster, *claim);
    if (!terms.empty()) {
      all.push_back(std::move(terms));
    }
  }
  return all;
}

bool any_collide(std::span<const api::Port> some, std::span<const api::Port> others) {
  return std::ranges::any_of(some, [&](const api::Port& one) {
    return std::ranges::any_of(others, [&](const api::Port& other) { return collide(one, other); });
  });
}

void Load::add(const Batch& batch) {
  for (const Demand& demand : batch.demands) {
    used_.resize(std::max(used_.size(), index(demand.resource) + 1));
    used_[index(demand.resource)] = saturate(Wide{used_[index(demand.resource)]} + demand.asked);
  }
  std::ranges::copy(batch.shape->host_ports, std::back_inserter(ports_));
}

}  // namespace berth::scaling
