#include "serve/peers/share_out.h"

#include <algorithm>
#include <vector>

namespace berth::peers {

Holders share_out(const ShardLeases& shard_leases, const std::set<std::string>& members, const Holders& now) {
  const std::size_t each = shard_leases.size() / members.size();
  std::size_t left_over = shard_leases.size() % members.size();
  std::map<std::string, std::size_t> loads;
  for (const std::string& member : members) {
    loads[member] = 0;
  }
  Holders holders;
  std::vector<ShardLease> loose;
  for (const ShardLease& shard_lease : shard_leases) {
    const auto held = now.find(shard_lease);
    const auto load = held == now.end() ? loads.end() : loads.find(held->second);
    if (load != loads.end() && load->second < each + (left_over > 0 ? 1 : 0)) {
      left_over -= load->second++ == each ? 1U : 0U;
      holders[shard_lease] = load->first;
    } else {
      loose.push_back(shard_lease);
    }
  }
  for (const ShardLease& shard_lease : loose) {
    const auto idlest = std::ranges::min_element(loads, {}, [](const auto& load) { return load.second; });
    ++idlest->second;
    holders[shard_lease] = idlest->first;
  }
  return holders;
}

}  // namespace berth::peers
