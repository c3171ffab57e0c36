#pragma once

#include <map>
#include <memory>
#include <string>

#include "framework/profile.h"
#include "scheduler/scheduling_queue.h"
#include "serve/peers/shard_lease.h"

namespace berth::peers {

/// Which partition each node is in, which nodes this peer may bind to, and which are better avoided.
class PartitionMap {
 public:
  explicit PartitionMap(Settings settings) : settings_(std::move(settings)) {}

  /// Gives each profile a scorer that outweighs all its others, and is silent unless there are nodes to avoid.
  /// The partition map must outlive the profiles.
  void steer(std::vector<Profile>& profiles) const;

  [[nodiscard]] const ShardLeases& shard_leases() const { return shard_leases_; }
  void set_shard_leases(ShardLeases shard_leases) {
    shard_leases_ = std::move(shard_leases);
    ++version_;
  }
  [[nodiscard]] bool is_shard_to(std::string_view namespace_name) const {
    return shard_leases_.contains(shard_of(namespace_name));
  }
  [[nodiscard]] bool may_bind_to(const std::string& node) const;
  /// All that it may bind to. A pod that goes to one of them needs no proposal.
  const NodeSet& own_nodes(const NodeTable& nodes);

  /// Null for a node that is not known.
  [[nodiscard]] const ShardLease* partition_of(const std::string& node) const { return find_in(by_node_, node); }
  [[nodiscard]] ShardLeases partitions() const;
  /// True if a node has come, gone or moved.
  bool take(const api::Node& node, bool exists, Instant now);

  /// Whether a proposal of this node is likely to go unanswered.
  [[nodiscard]] bool is_avoided(const std::string& node) const;
  /// For a partition whose holder does not answer. It lasts until another must have taken over.
  void note_silence(const ShardLease& partition, Instant now);
  void note_answer(const ShardLease& partition, Instant now);
  [[nodiscard]] Instant last_answer(const ShardLease& partition) const;
  /// Ends the silences and quarantines that have run their time.
  void advance(Instant now);

 private:
  class Steering;

  Settings settings_;
  ShardLeases shard_leases_;
  StringMap<ShardLease> by_node_;
  std::map<ShardLease, std::size_t> sizes_;
  /// Nodes that have changed their partition. Their last holder may not know yet, so for a while nobody binds to them.
  std::map<std::string, Instant> quarantined_;
  std::map<ShardLease, Instant> silent_;
  std::map<ShardLease, Instant> answers_;
  std::uint64_t version_ = 1;  ///< Of what is held, and what is to be avoided.
  NodeSet own_nodes_;
  std::pair<std::uint64_t, std::uint64_t> own_nodes_version_;
};

}  // namespace berth::peers
