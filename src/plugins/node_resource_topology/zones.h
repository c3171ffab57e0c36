#pragma once

#include <array>
#include <bit>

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

/// What of a pod may be aligned.
struct Needs {
  Needs() = default;
  explicit Needs(const api::Containers& containers);

  std::vector<api::Container> parts;
  api::Container whole;  ///< For the pod scope.
  api::ResourceList lasting;
};

/// One node's zones as its kubelet would see them, pod after pod.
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
  };

  struct Admission {
    std::vector<Mask> masks;                  ///< By container, or one for the pod. Zero where nothing is aligned.
    const api::Container* refused = nullptr;  ///< The part of the Needs for which the kubelet would reject the pod.
  };

  Zones() = default;
  /// The report must outlive it.
  explicit Zones(const api::NodeTopology& report);

  /// Takes the pod's share, unless it is refused.
  Admission admit(const Needs& needs);
  /// Says that at most this much of a resource is taken in all, whichever zones that is in.
  void bound_use(ZoneAmounts& stock, std::int64_t most) const;

  [[nodiscard]] std::vector<ZoneAmounts>& stocks() { return stocks_; }
  [[nodiscard]] const std::vector<ZoneAmounts>& stocks() const { return stocks_; }
  [[nodiscard]] Mask all() const { return (Mask{1} << report_->zones.size()) - 1; }
  /// Whether no other set of as many zones lies closer together.
  [[nodiscard]] bool is_closest(Mask mask) const;

 private:
  struct Want {
    ZoneAmounts* stock;
    std::int64_t amount;
  };
  using Wants = std::vector<Want>;

  Wants wants_of(const api::Container& container);
  /// The width that every resource prefers. Zero if they differ, and then no set of zones is preferred.
  [[nodiscard]] int preferred_width(const Wants& wants) const;
  /// Zero if there is none.
  [[nodiscard]] Mask best_of_width(const Wants& wants, int width) const;
  [[nodiscard]] Mask choose(const Wants& wants) const;
  [[nodiscard]] std::int64_t distance_within(Mask mask) const;

  const api::NodeTopology* report_ = nullptr;
  std::vector<ZoneAmounts> stocks_;
};

}  // namespace berth::plugins::numa
