#include "serve/peers/partition_map.h"

#include <spdlog/spdlog.h>

namespace berth::peers {

class PartitionMap::Steering final : public ScorePlugin {
 public:
  explicit Steering(const PartitionMap& partition_map) : partition_map_(partition_map) {}

  Scores score(const CycleState& cycle, const NodeSet& /*feasible*/) override {
    constexpr std::uint8_t full = 100;
    if (partition_map_.silent_.empty() && partition_map_.quarantined_.empty()) {
      return {};
    }
    const NodeTable& nodes = cycle.cluster.nodes();
    if (const std::pair version(partition_map_.version_, nodes.version());
        std::exchange(version_, version) != version) {
      scores_.assign(nodes.capacity(), 0);
      for (const NodeId node : nodes.present()) {
        scores_[index(node)] = partition_map_.is_avoided(nodes.name(node)) ? 0 : full;
      }
    }
    return {.by_node = scores_};
  }

 private:
  const PartitionMap& partition_map_;
  std::pair<std::uint64_t, std::uint64_t> version_;
  std::vector<std::uint8_t> scores_;
};

void PartitionMap::steer(std::vector<Profile>& profiles) const {
  for (Profile& profile : profiles) {
    std::int64_t total = 0;
    for (const Enabled<ScorePlugin>& entry : profile.score) {
      total += entry.weight;
    }
    auto steering = std::make_unique<Steering>(*this);
    profile.score.push_back({.name = "Peers",
                             .plugin = steering.get(),
                             .weight = static_cast<std::int32_t>(std::min(total + 1, most_total_weight - total))});
    profile.owned.push_back(std::move(steering));
  }
}

bool PartitionMap::may_bind_to(const std::string& node) const {
  const ShardLease* partition = partition_of(node);
  return partition != nullptr && shard_leases_.contains(*partition) && !quarantined_.contains(node);
}

const NodeSet& PartitionMap::own_nodes(const NodeTable& nodes) {
  if (const std::pair version(version_, nodes.version());
      std::exchange(own_nodes_version_, version) != version || own_nodes_.capacity() != nodes.capacity()) {
    own_nodes_.reset(nodes.capacity());
    for (const NodeId node : nodes.present()) {
      if (may_bind_to(nodes.name(node))) {
        own_nodes_.insert(node);
      }
    }
  }
  return own_nodes_;
}

bool PartitionMap::is_avoided(const std::string& node) const {
  const ShardLease* partition = partition_of(node);
  return partition == nullptr || silent_.contains(*partition) || quarantined_.contains(node);
}

ShardLeases PartitionMap::partitions() const {
  ShardLeases all;
  for (const auto& [partition, size] : sizes_) {
    all.insert(partition);
  }
  return all;
}

bool PartitionMap::take(const api::Node& node, bool exists, Instant now) {
  const std::string* value = node.meta.labels->find(settings_.partition_label);
  const ShardLease partition = partition_named(value != nullptr ? *value : "");
  if (const ShardLease* before = partition_of(node.meta.name)) {
    if (exists && *before == partition) {
      return false;
    }
    if (exists && !(shard_leases_.contains(*before) && shard_leases_.contains(partition))) {
      quarantined_[node.meta.name] = now + settings_.lease_duration;
    }
    if (--sizes_[*before] == 0) {
      sizes_.erase(*before);
      answers_.erase(*before);
    }
    by_node_.erase(node.meta.name);
  }
  if (exists) {
    by_node_[node.meta.name] = partition;
    ++sizes_[partition];
  }
  ++version_;
  return true;
}

void PartitionMap::note_silence(const ShardLease& partition, Instant now) {
  if (silent_.try_emplace(partition, now + settings_.lease_duration).second) {
    spdlog::warn("no peer answers for the partition \"{}\"; pods go elsewhere where they can", partition.name);
    ++version_;
  }
}

void PartitionMap::note_answer(const ShardLease& partition, Instant now) {
  answers_[partition] = now;
  version_ += silent_.erase(partition);
}

Instant PartitionMap::last_answer(const ShardLease& partition) const {
  const auto found = answers_.find(partition);
  return found == answers_.end() ? Instant() : found->second;
}

void PartitionMap::advance(Instant now) {
  version_ += std::erase_if(quarantined_, [&](const auto& entry) { return now >= entry.second; });
  version_ += std::erase_if(
      silent_, [&](const auto& entry) { return now >= entry.second || shard_leases_.contains(entry.first); });
}

}  // namespace berth::peers
