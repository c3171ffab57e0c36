#pragma once

#include "plugins/dynamic_resources/order.h"

namespace berth::plugins::devices {

/// The devices that a search has taken so far on one node, and the rules on what it may take beside them.
class Picks {
 public:
  struct Pick {
    const Option* option;
    std::size_t offer;
    api::ResourceList consumed;  ///< Of a device that is shared.
    bool draws_counters;         ///< Not if another share of the device has done so.
  };

  /// Both must outlive it.
  Picks(const NodeDevices& stock, const DeviceStore& table)
      : stock_(stock), table_(table), held_(stock.offers.size()), free_counters_(stock.pools.size()) {}

  [[nodiscard]] const std::vector<Pick>& all() const { return picks_; }
  void add(const Option& option, std::size_t offer);
  void keep_first(std::size_t count) { picks_.resize(count); }

  [[nodiscard]] bool is_shared(std::size_t offer) const;
  /// Whether nothing holds the whole device.
  bool is_free(const Option& option, std::size_t offer);
  /// With `beside_picks` false, as if the search had taken nothing yet.
  [[nodiscard]] bool has_capacity(const Option& option, std::size_t offer, bool beside_picks = true) const;
  bool has_counters(std::size_t offer);
  [[nodiscard]] bool is_tolerated(const Option& option, std::size_t offer) const;
  /// Those four, and that berth understands the device.
  bool can_take(const Option& option, std::size_t offer);
  [[nodiscard]] bool keeps_constraints(const Option& option, std::size_t offer) const;
  /// Whether the option's claim may have this many more.
  [[nodiscard]] bool has_room(const Option& option, std::int64_t count) const;
  /// Whether none of these rules can tell the two apart, attributes aside.
  bool are_alike(std::size_t one, std::size_t other, bool by_capacity);

 private:
  bool is_held(std::size_t offer);
  [[nodiscard]] bool is_picked(std::size_t offer) const;
  [[nodiscard]] const DeviceStore::Shares* shares_of(std::size_t offer) const;
  [[nodiscard]] bool would_draw_counters(std::size_t offer) const;
  const FlatMap<Wide>& free_counters(std::size_t pool);

  const NodeDevices& stock_;
  const DeviceStore& table_;
  std::vector<std::optional<bool>> held_;
  std::vector<std::optional<FlatMap<Wide>>> free_counters_;  ///< By pool, in thousandths, before the search.
  std::vector<Pick> picks_;
};

}  // namespace berth::plugins::devices
