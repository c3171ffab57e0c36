#include "plugins/volume_binding/suitable_volumes.h"

#include <algorithm>

namespace berth::plugins {

NodeSet nodes_that_reach(const ClusterState& cluster, const api::PersistentVolume& volume) {
  return volume.affinity->terms.empty() ? cluster.nodes().present() : cluster.matcher().select(volume.affinity->terms);
}

void SuitableVolumes::update(const ClusterState& cluster, const api::ClaimSpec& wanted, bool is_new) {
  const Storage& storage = cluster.storage();
  if (const auto changed = is_new ? std::nullopt : storage.volumes_changed_since(version_)) {
    for (const std::string& name : *changed) {
      remove(name);
      if (const auto* volume = storage.find<api::PersistentVolume>(name);
          volume != nullptr && is_free_for(*volume, wanted)) {
        add(cluster, *volume);
      }
    }
  } else {
    *this = {};
    by_node_.resize(cluster.nodes().capacity());
    served_.reset(cluster.nodes().capacity());
    for (const api::PersistentVolume* volume : storage.free_for(wanted)) {
      add(cluster, *volume);
    }
  }
  version_ = storage.version<api::PersistentVolume>();
}

void SuitableVolumes::add(const ClusterState& cluster, const api::PersistentVolume& volume) {
  const auto [known, is_new] = by_affinity_.try_emplace(volume.affinity, groups_.size());
  const std::size_t position = known->second;
  if (is_new) {
    groups_.emplace_back();
    for (const NodeId node : nodes_that_reach(cluster, volume)) {
      groups_.back().reach.push_back(node);
      by_node_[index(node)].push_back(position);
    }
  }
  Group& group = groups_[position];
  if (group.volumes.empty()) {
    std::ranges::for_each(group.reach, [&](NodeId node) { served_.insert(node); });
  }
  const api::Quantity size = volume.traits.size.value_or(api::Quantity());
  group.volumes.emplace(size, volume.meta.name);
  by_name_[volume.meta.name] = {position, size};
}

void SuitableVolumes::remove(const std::string& name) {
  const auto gone = by_name_.extract(name);
  if (gone.empty()) {
    return;
  }
  Group& group = groups_[gone.mapped().first];
  group.volumes.erase({gone.mapped().second, name});
  const auto has_volumes = [&](std::size_t position) { return !groups_[position].volumes.empty(); };
  for (const NodeId node : group.volumes.empty() ? std::span(group.reach) : std::span<NodeId>()) {
    served_.set(node, std::ranges::any_of(by_node_[index(node)], has_volumes));
  }
}

std::vector<const api::PersistentVolume*> SuitableVolumes::on(const Storage& storage, NodeId node,
                                                              std::size_t most) const {
  std::set<Key> best;
  for (const std::size_t position : by_node_[index(node)]) {
    const std::set<Key>& all = groups_[position].volumes;
    std::copy_n(all.begin(), std::min(most, all.size()), std::inserter(best, best.end()));
  }
  std::vector<const api::PersistentVolume*> volumes(best.size());
  std::ranges::transform(best, volumes.begin(),
                         [&](const Key& key) { return storage.find<api::PersistentVolume>(key.second); });
  return volumes;
}

}  // namespace berth::plugins
