#pragma once

#include <array>
#include <bit>
#include <optional>

#include "plugins/node_resource_topology/node_topology.h"

namespace berth::plugins::numa {

using Mask = std::uint32_t;
using Amounts = std::array<std::int64_t, api::most_zones>;

inline std::int64_t sum_in(const Amounts& amounts, Mask mask) {
  std::int64_t sum = 0;
  for (; mask != 0; mask &= mask - 1) {
    sum += amounts[static_cast<std::size_t>(std::countr_zero(mask))];
  }
  return sum;
}

/// Shows `visit` each set of `width` zones within `all`, the lowest first, until it returns true. Returns that set.
template <typename Visit>
Mask find_mask(Mask all, int width, const Visit& visit) {
  for (Mask mask = (Mask{1} << static_cast<unsigned>(width)) - 1; mask <= all;) {
    if (visit(mask)) {
      return mask;
    }
    const Mask carried = mask + (mask & -mask);
    mask = carried | ((mask ^ carried) >> static_cast<unsigned>(2 + std::countr_zero(mask)));
  }
  return 0;
}

/// What is free in one node's zones, as its kubelet's managers see it.
class Zones {
 public:
  /// One resource in each zone.
  struct ZoneAmounts {
    std::string_view name;
    bool is_memory = false;  ///< Memory and huge pages have one manager, and so one width.
    Amounts size{};          ///< What the narrowest possible width is reckoned from.
    Amounts allocatable{};
    Amounts free{};
    Amounts reusable{};  ///< Held by the present pod's init containers.
    Mask reused_in = 0;  ///< Where they may still hold CPUs or devices. The pod's next ones must be there too.
  };

  Zones() = default;
  /// The report must outlive it.
  explicit Zones(const api::NodeTopology& report);

  [[nodiscard]] const api::NodeTopology& report() const { return *report_; }
  [[nodiscard]] std::vector<ZoneAmounts>& stocks() { return stocks_; }
  [[nodiscard]] const std::vector<ZoneAmounts>& stocks() const { return stocks_; }
  [[nodiscard]] Mask all() const { return (Mask{1} << report_->zones.size()) - 1; }

  /// Says that at most this much of a resource is taken in all, whichever zones that is in.
  void bound_use(ZoneAmounts& stock, std::int64_t most) const;

  // The memory manager gives a container the memory of a group of zones, which may be of one. Groups do not overlap,
  // and last for as long as any container has memory in them.
  /// Zero for a zone that is in none.
  [[nodiscard]] Mask memory_group(std::size_t zone) const { return groups_[zone]; }
  [[nodiscard]] bool can_be_memory_group(Mask mask) const;
  void form_memory_group(Mask mask);
  void dissolve_empty_memory_groups();
  /// For a report that names no groups, of a node where some container must span zones: takes all that are in use for
  /// one.
  void assume_wide_memory_group();

  [[nodiscard]] std::int64_t distance_within(Mask mask) const;
  /// Whether no other set of as many zones lies closer together.
  [[nodiscard]] bool is_closest(Mask mask) const;

 private:
  [[nodiscard]] Mask mask_named(std::string_view names) const;
  [[nodiscard]] Mask memory_in_use() const;

  const api::NodeTopology* report_ = nullptr;
  std::vector<ZoneAmounts> stocks_;
  std::array<Mask, api::most_zones> groups_{};
};

}  // namespace berth::plugins::numa
