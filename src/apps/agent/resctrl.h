#pragma once

#include "apps/agent/kernel_files.h"
#include "base/error.h"

/// L3 cache allocation, through the kernel's resctrl. All state is in that filesystem, so a restart loses none.
namespace berth::agent {

inline constexpr const char* cache_ways_resource = "berth.dev/l3-cache-ways";

struct CacheUser {
  std::string pod_uid;
  std::int64_t ways = 0;
  std::vector<std::filesystem::path> cgroups;  ///< Of its containers.
};

/// The ways that can be given out on every one of the caches. Nothing where resctrl is not mounted, or has no L3.
std::optional<int> count_cache_ways(const Roots& roots);

/// Gives each of these pods a group, and removes the agent's other groups. It does all that it can before it
/// reports what it could not.
Result<> enforce_cache_ways(const Roots& roots, const std::vector<CacheUser>& users);

}  // namespace berth::agent
