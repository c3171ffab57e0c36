#pragma once

#include <string>
#include <vector>

#include "api/decode/kinds.h"

/// A NodeResourceTopology, and what of a pod the kubelet's Topology Manager aligns.
namespace berth::api {

inline constexpr std::size_t most_zones = 16;

/// In the scheduler's whole numbers; see to_amount().
struct ZoneResource {
  std::int64_t capacity = 0;
  std::int64_t allocatable = 0;
  std::int64_t available = 0;
};

struct NumaZone {
  std::string name;
  FlatMap<ZoneResource> resources;
  FlatMap<std::int64_t> distances;  ///< By the other zone's name.
  /// The sets of zones, this one among them, over which containers have memory. Each is names with commas between.
  std::vector<std::string> memory_groups;
};

enum class NumaPolicy : std::uint8_t { none, best_effort, restricted, single_node };

struct NodeTopology {
  static constexpr std::string_view kind = "NodeResourceTopology";

  Meta meta;
  std::string version;  ///< metadata.resourceVersion.
  NumaPolicy policy = NumaPolicy::none;
  bool is_by_pod = false;  ///< The scope. Otherwise each container is aligned by itself.
  bool prefers_closest = false;
  std::vector<NumaZone> zones;  ///< The NUMA nodes that have any resource, by their number.
  std::optional<Time> taken;
  Time expires = not_yet;
  bool is_sound = true;  ///< Not if it was stored and could not be understood.

  /// Under the other policies a kubelet rejects only a pod for which its managers have no room at all.
  [[nodiscard]] bool must_align() const { return policy >= NumaPolicy::restricted; }
};

std::span<const Kind> topology_kinds();

/// What the containers hold once the init containers have ended.
ResourceList lasting_requests(const Containers& containers);

}  // namespace berth::api
