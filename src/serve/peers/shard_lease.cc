#include "serve/peers/shard_lease.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "base/stable_hash.h"
#include "base/text.h"

namespace berth::peers {
namespace {

/// A lease for each namespace would make a takeover cost as many writes as there are namespaces.
const std::vector<ShardLease>& numbered_shards() {
  constexpr std::size_t count = 32;
  static const std::vector<ShardLease> shards = [] {
    std::vector<ShardLease> all(count);
    for (std::size_t number = 0; number < count; ++number) {
      all[number] = {.kind = ShardLease::Kind::shard, .name = fmt::format("{:02}", number)};
    }
    return all;
  }();
  return shards;
}

}  // namespace

const ShardLease& shard_of(std::string_view namespace_name) {
  return numbered_shards()[stable_hash(0, namespace_name) % numbered_shards().size()];
}

const ShardLeases& all_shards() {
  static const ShardLeases shards(numbered_shards().begin(), numbered_shards().end());
  return shards;
}

std::size_t count_of(ShardLease::Kind kind, const ShardLeases& shard_leases) {
  return static_cast<std::size_t>(std::ranges::count(shard_leases, kind, &ShardLease::kind));
}

std::string describe(const ShardLeases& shard_leases) {
  std::vector<std::string_view> partitions;
  for (const ShardLease& shard_lease : shard_leases) {
    if (shard_lease.kind == ShardLease::Kind::partition) {
      partitions.push_back(shard_lease.name.empty() ? std::string_view("no label") : shard_lease.name);
    }
  }
  const bool is_global = shard_leases.contains(global_shard_lease());
  return fmt::format("{}{}{} {}{}", counted(partitions.size(), "partition"),
                     partitions.empty() ? "" : fmt::format(" ({})", fmt::join(partitions, ", ")),
                     is_global ? "," : " and", counted(count_of(ShardLease::Kind::shard, shard_leases), "home"),
                     is_global ? " and the global lease" : "");
}

}  // namespace berth::peers
