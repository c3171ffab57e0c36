#pragma once

#include <cstdint>

namespace berth {

/// Kinds of change in the cluster, as a set. A refused pod is tried again only after one that could help it.
enum class Changes : std::uint8_t {
  none = 0,
  node = 1U << 0U,        ///< One came, went, or changed what it offers.
  pod_placed = 1U << 1U,  ///< Or a placed pod changed its labels.
  pod_left = 1U << 2U,    ///< Or shrank, began to terminate, changed its labels, or lost its nomination.
  catalog = 1U << 3U,     ///< A namespace, Service, owner, budget, quota or PodGroup.
  storage = 1U << 4U,     ///< A claim, a volume, or an object that describes them.
  load = 1U << 5U,        ///< A sample came, or grew old.
  trust = 1U << 6U,       ///< An image's grade, or the rules for it.
  hardware = 1U << 7U,    ///< A resource claim, a slice, a device class, or a report of zones.
  any = 0xff,
};

constexpr Changes operator|(Changes a, Changes b) {
  return static_cast<Changes>(static_cast<std::uint8_t>(a) | static_cast<std::uint8_t>(b));
}

constexpr bool overlap(Changes a, Changes b) {
  return (static_cast<std::uint8_t>(a) & static_cast<std::uint8_t>(b)) != 0;
}

}  // namespace berth
