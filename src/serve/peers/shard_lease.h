#pragma once

#include <chrono>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>

#include "serve/fence.h"

/// Replicas that all schedule at once. docs/peers.md has the design, and why it keeps the hard rules.
namespace berth::peers {

/// Something that only one peer at a time may do. A Lease says which.
struct ShardLease {
  enum class Kind : std::uint8_t {
    partition,  ///< To bind pods to the nodes that have one value of the partition label, or none.
    shard,      ///< To decide the pods of the namespaces that hash to one number.
    global,     ///< To preempt, to allocate devices, and to be namespace shard to pods whose rules cross namespaces.
  };

  Kind kind = Kind::global;
  std::string name;

  auto operator<=>(const ShardLease&) const = default;
};

using ShardLeases = std::set<ShardLease>;

inline ShardLease global_shard_lease() { return {.kind = ShardLease::Kind::global}; }
inline ShardLease partition_named(std::string value) {
  return {.kind = ShardLease::Kind::partition, .name = std::move(value)};
}
/// Peers of different releases must agree on this and on all_shards().
const ShardLease& shard_of(std::string_view namespace_name);
const ShardLeases& all_shards();

std::size_t count_of(ShardLease::Kind kind, const ShardLeases& shard_leases);
/// "1 partition (a), 11 namespace shards and the global lease".
std::string describe(const ShardLeases& shard_leases);

/// What the leases let a peer do.
struct Assignment {
  Fence::Term term = Fence::no_term;
  std::uint64_t serial = 0;  ///< Counts up with each change.
  ShardLeases shard_leases;
};

/// What a peer's scheduler has to say about the leases.
struct Report {
  ShardLeases partitions;     ///< Those that have a node.
  ShardLeases to_gather;      ///< Namespace shards that the holder of the global lease should have.
  std::uint64_t settled = 0;  ///< No write is on its way under a shard lease that the assignment of this serial lacks.

  bool operator==(const Report&) const = default;
};

struct Settings {
  std::string partition_label;
  std::string lease_name;  ///< Of the global lease. The names of the others begin with it.
  std::chrono::seconds lease_duration{};
  std::chrono::milliseconds renew_deadline{};
  std::chrono::milliseconds retry_period{};
};

}  // namespace berth::peers
