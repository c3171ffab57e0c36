#include "state/volume_reach.h"

#include <algorithm>

namespace berth {

bool is_migrated(const ClusterState& cluster, NodeId node, const std::string& in_tree_plugin) {
  const auto* csi = cluster.storage().find<api::CsiNode>(cluster.nodes().name(node));
  return csi != nullptr && std::ranges::count(csi->migrated_plugins, in_tree_plugin) > 0;
}

NodeSet nodes_reaching(const ClusterState& cluster, const api::PersistentVolume& volume) {
  const auto select = [&](const std::vector<api::NodeTerm>& terms) {
    return terms.empty() ? cluster.nodes().present() : cluster.matcher().select(terms);
  };
  NodeSet nodes = select(volume.affinity->terms);
  if (!volume.disk || volume.disk->in_tree_plugin.empty()) {
    return nodes;
  }
  const NodeSet once_migrated = select(volume.affinity->migrated_terms);
  for (const NodeId node : cluster.nodes().present()) {
    if (nodes.contains(node) != once_migrated.contains(node) &&
        is_migrated(cluster, node, volume.disk->in_tree_plugin)) {
      nodes.set(node, once_migrated.contains(node));
    }
  }
  return nodes;
}

std::expected<bool, std::string> volumes_ready(const ClusterState& cluster, PodId pod, NodeId node) {
  const Storage& storage = cluster.storage();
  const api::Pod& object = cluster.pod(pod).object;
  const std::string& node_name = cluster.nodes().name(node);
  if (!cluster.nodes().present().contains(node)) {
    return std::unexpected(fmt::format("node \"{}\" is gone", node_name));
  }
  bool ready = true;
  for (const api::PodVolume& volume : *object.spec->volumes) {
    const std::string name = volume.claim_name(object.meta.name);
    const api::PersistentVolumeClaim* claim = storage.claim_of(object.meta, volume);
    if (name.empty()) {
      continue;
    }
    if (claim == nullptr) {
      return std::unexpected(fmt::format("persistentvolumeclaim \"{}\" is gone", name));
    }
    const auto* bound = storage.find<api::PersistentVolume>(claim->spec.volume_name);
    if (bound != nullptr && !nodes_reaching(cluster, *bound).contains(node)) {
      return std::unexpected(
          fmt::format(R"(pv "{}" node affinity doesn't match node "{}")", bound->meta.name, node_name));
    }
    // A provisioner that fails takes the selected node off the claim, so that the scheduler picks another.
    if (claim->spec.volume_name.empty() && claim->selected_node != node_name &&
        storage.set_aside_for(*claim) == nullptr) {
      return std::unexpected(fmt::format("provisioning failed for PVC \"{}\"", name));
    }
    ready = ready && claim->is_bound() && bound != nullptr;
  }
  return ready;
}

}  // namespace berth
