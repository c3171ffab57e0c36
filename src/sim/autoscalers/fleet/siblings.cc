#include "sim/autoscalers/fleet/siblings.h"

#include <algorithm>
#include <ranges>

namespace berth::scaling {
namespace {

bool is_zone_key(std::string_view key) { return key.ends_with("/zone") || key.ends_with("/zone-id"); }
bool is_region_key(std::string_view key) { return key.ends_with("/region"); }

bool is_passing(const api::Taint& taint) {
  return taint.is_condition() || taint.key.contains("-taint.cluster-autoscaler.kubernetes.io/") ||
         taint.key == "DeletionCandidateOfClusterAutoscaler" || taint.key == "NodeWithImpairedVolumes" ||
         taint.key == "cloud.google.com/impending-node-termination";
}

}  // namespace

std::shared_ptr<const Sibling> sibling_among(const ClusterState& cluster, std::span<const NodeId> nodes) {
  if (nodes.empty()) {
    return nullptr;
  }
  const NodeId chosen = std::ranges::max(nodes, {}, [&](NodeId id) {
    const api::Node& node = cluster.nodes()[id];
    return std::tuple(cluster.storage().find<api::CsiNode>(node.meta.name) != nullptr,
                      node.is_ready != false && std::ranges::none_of(node.taints, is_passing), node.meta.created);
  });
  Sibling sibling{.node = cluster.nodes()[chosen]};
  if (const auto* drivers = cluster.storage().find<api::CsiNode>(sibling.node.meta.name)) {
    sibling.drivers = *drivers;
  }
  for (const PodInfo& one : cluster.pod_infos(chosen)) {
    if (one.shape->owner->is_node()) {
      sibling.static_pods.push_back(cluster.pod(one.pod).object);
    }
  }
  return std::make_shared<const Sibling>(std::move(sibling));
}

api::Labels common_labels(const ClusterState& cluster, std::span<const NodeId> nodes) {
  api::Labels common;
  if (nodes.empty()) {
    return common;
  }
  const api::Node& first = cluster.nodes()[nodes.front()];
  for (const api::Labels::Entry& label : *first.meta.labels) {
    const auto has_it = [&](NodeId node) {
      const std::string* value = cluster.nodes()[node].meta.labels->find(label.first);
      return value != nullptr && *value == label.second;
    };
    if (label.first != api::hostname_label && label.second != first.meta.name && !is_zone_key(label.first) &&
        std::ranges::all_of(nodes, has_it)) {
      common[label.first] = label.second;
    }
  }
  return common;
}

std::vector<api::Taint> common_taints(const ClusterState& cluster, std::span<const NodeId> nodes) {
  std::vector<api::Taint> common = cluster.nodes()[nodes.front()].taints;
  std::erase_if(common, [&](const api::Taint& taint) {
    return is_passing(taint) || std::ranges::any_of(nodes, [&](NodeId node) {
             return std::ranges::count(cluster.nodes()[node].taints, taint) == 0;
           });
  });
  return common;
}

Zones::Zones(const ClusterState& cluster) : aliases_{std::string(api::zone_label)} {
  for (const NodeId node : cluster.nodes().present()) {
    const api::Labels& labels = *cluster.nodes()[node].meta.labels;
    const std::string* zone = labels.find(api::zone_label);
    for (const auto& [key, value] : labels) {
      if (is_region_key(key)) {
        region_[key] = value;
      }
      if (zone != nullptr && (is_zone_key(key) || is_region_key(key))) {
        seen_[*zone][key] = value;
        if (value == *zone && is_zone_key(key)) {
          aliases_.insert(key);
        }
      }
    }
  }
  for (const auto& [name, volume] : cluster.storage().all<api::PersistentVolume>()) {
    note_keys_in(volume.affinity->terms);
  }
  for (const auto& [name, storage_class] : cluster.storage().all<api::StorageClass>()) {
    note_keys_in(storage_class.allowed_topologies);
  }
}

// A driver that has yet to run on any node will label each with a key such as topology.ebs.csi.aws.com/zone.
void Zones::note_keys_in(const std::vector<api::NodeTerm>& terms) {
  const auto is_seen = [&](const std::string& key) {
    return std::ranges::any_of(seen_, [&](const auto& zone) { return zone.second.contains(key); });
  };
  for (const api::NodeTerm& term : terms) {
    for (const api::Requirement& one : term.labels.requirements()) {
      if (one.key.starts_with("topology.") && one.key.ends_with("/zone") && !is_seen(one.key)) {
        aliases_.insert(one.key);
      }
    }
  }
}

std::vector<std::string> Zones::names() const {
  const auto keys = std::views::keys(seen_);
  return {keys.begin(), keys.end()};
}

api::Labels Zones::labels_of(const std::string& zone) const {
  const api::Labels* seen = find_in(seen_, zone);
  api::Labels labels = seen != nullptr ? *seen : region_;
  for (const std::string& key : zone.empty() ? std::set<std::string>() : aliases_) {
    labels[key] = zone;
  }
  return labels;
}

}  // namespace berth::scaling
