#pragma once

#include <map>
#include <string>
#include <string_view>

#include "io/kube/leases.h"
#include "serve/peers/shard_lease.h"

/// How members and shard leases are written as Leases. Peers of different releases read each other's.
namespace berth::peers {

/// A peer for the length of one term. Its Lease is the only one that it renews, apart from the global one.
struct Member {
  std::string partition_label;
  ShardLeases awaits;     ///< It is ready for these, as soon as their holders let go.
  ShardLeases to_gather;  ///< See Report.

  bool operator==(const Member&) const = default;
};

/// All the leases of a group of peers but the global one, at one moment.
struct LeaseList {
  struct Entry {
    Lease lease;
    Member member;
  };

  std::map<std::string, Entry> members;      ///< By identity.
  std::map<ShardLease, Lease> shard_leases;  ///< One whose holder is no member is free.
};

Result<LeaseList> read_roll(Leases& leases, const Settings& settings);

/// No identity serves two terms, so one that has stopped being a member never writes again.
std::string identity_of(std::string_view instance, Fence::Term term);
/// As against that of a leader, berth or kube-scheduler, which binds wherever it likes.
bool is_peer(std::string_view identity);

// These fill in `lease`, which is either empty or the one that is stored.
Lease member_lease(Lease lease, const Settings& settings, const std::string& identity, const Member& member);
Lease shard_lease_lease(Lease lease, const Settings& settings, const std::string& identity,
                        const ShardLease& shard_lease);

}  // namespace berth::peers
