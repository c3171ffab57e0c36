#pragma once

#include <map>
#include <set>
#include <string>

#include "serve/peers/shard_lease.h"

namespace berth::peers {

using Holders = std::map<ShardLease, std::string>;

/// Who should hold each of `shard leases`: no member has two more than another, and as few as can be change hands.
/// Each peer works it out for itself, and those that have read the same leases agree. Requires a member.
Holders share_out(const ShardLeases& shard_leases, const std::set<std::string>& members, const Holders& now);

}  // namespace berth::peers
