#include "plugins/node_resource_topology/admission.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "api/resources.h"

namespace berth::plugins::numa {
namespace {

using api::NumaPolicy;

/// Takes up to `wanted` from those zones, and adds that to `taken`. The CPU manager takes whole zones first, and then
/// from the zone with the fewest free. For devices the plugin chooses, and this is a guess.
void draw(Amounts& from, const Amounts& size, Mask mask, std::int64_t& wanted, Amounts& taken) {
  while (wanted > 0 && sum_in(from, mask) > 0) {
    const auto order = [&](std::size_t zone) {
      return std::tuple(((mask >> zone) & 1U) == 0 || from[zone] == 0, from[zone] < size[zone] || from[zone] > wanted,
                        from[zone]);
    };
    std::size_t first = 0;
    for (std::size_t zone = 1; zone < from.size(); ++zone) {
      first = order(zone) < order(first) ? zone : first;
    }
    const std::int64_t part = std::min(wanted, from[first]);
    from[first] -= part;
    taken[first] += part;
    wanted -= part;
  }
}

Mask zones_with(const Amounts& amounts) {
  Mask mask = 0;
  for (std::size_t zone = 0; zone < amounts.size(); ++zone) {
    mask |= amounts[zone] > 0 ? Mask{1} << zone : 0;
  }
  return mask;
}

struct Want {
  Zones::ZoneAmounts* stock;
  std::int64_t amount;

  [[nodiscard]] bool has_room(Mask mask) const {
    return (stock->reused_in & ~mask) == 0 && sum_in(stock->free, mask) + sum_in(stock->reusable, mask) >= amount;
  }

  /// From `mask` as far as that goes. What an init container takes stays its pod's, for the containers after it to use
  /// again. Returns the zones that it has come from.
  [[nodiscard]] Mask take(Mask mask, Mask all, bool is_init) const {
    Amounts taken{};
    std::int64_t wanted = amount;
    for (const Mask within : {mask, all}) {
      for (Amounts* source : {&stock->reusable, &stock->free}) {
        draw(*source, stock->size, within, wanted, taken);
      }
    }
    if (is_init) {
      std::ranges::transform(stock->reusable, taken, stock->reusable.begin(), std::plus());
    }
    // Devices are always used again first. CPUs are chosen by their cores, so the old ones may be left over.
    const Mask perhaps = stock->name == api::cpu ? stock->reused_in & zones_with(stock->free) : 0;
    stock->reused_in = stock->is_memory ? 0 : zones_with(stock->reusable) | perhaps;
    return mask | zones_with(taken);
  }
};

/// The zones on which the managers agree. Zero for no preference.
struct TopologyHint {
  Mask mask = 0;
  bool is_preferred = false;
};

/// What one container, or one pod, asks of the managers.
class Request {
 public:
  Request(const api::Container& container, Zones& zones) : zones_(zones), count_(std::popcount(zones.all())) {
    for (Zones::ZoneAmounts& stock : zones.stocks()) {
      if (const api::Quantity* quantity = container.requests.find(stock.name)) {
        (stock.is_memory ? memory_ : others_)
            .push_back({.stock = &stock, .amount = api::to_amount(stock.name, *quantity)});
        has_part_of_a_byte_ = has_part_of_a_byte_ || (stock.is_memory && !is_whole(*quantity));
      }
    }
  }

  /// Nothing if the policy has the pod rejected.
  [[nodiscard]] std::optional<TopologyHint> merge_hints() && {
    const api::NodeTopology& report = zones_.report();
    // A memory manager that has no room says that it has no preference, and so fails only when it is to allocate.
    if (!std::ranges::all_of(memory_, [this](const Want& want) { return want.has_room(zones_.all()); }) ||
        narrowest([this](Mask mask) { return has_memory(mask); }) == 0) {
      memory_.clear();
    }
    if (memory_.empty() && others_.empty()) {
      return TopologyHint{.mask = report.policy == NumaPolicy::single_node ? 0 : zones_.all(), .is_preferred = true};
    }
    if (!has_others(zones_.all())) {
      return std::nullopt;
    }
    const int width = preferred_width();
    const bool is_allowed = width == 1 || (width > 1 && report.policy != NumaPolicy::single_node);
    const auto has_room = [this](Mask mask) { return has_memory(mask) && has_others(mask); };
    if (const Mask mask = is_allowed ? best_of_width(width, has_room) : 0) {
      return TopologyHint{.mask = mask, .is_preferred = true};
    }
    if (report.must_align()) {
      return std::nullopt;
    }
    return TopologyHint{.mask = report.policy == NumaPolicy::none ? 0 : best_compromise()};
  }

  /// The zones that the container gets, or nothing if a manager has no room.
  [[nodiscard]] std::optional<Mask> allocate(const TopologyHint& hint, bool is_init) const {
    const Mask all = zones_.all();
    // Under the policy none, the memory manager chooses by itself, and the others' zones never decide anything.
    const Mask memory_mask =
        memory_.empty() ? 0 : place_memory(zones_.report().policy == NumaPolicy::none ? TopologyHint() : hint);
    if ((!memory_.empty() && memory_mask == 0) || has_part_of_a_byte_ || !has_others(all)) {
      return std::nullopt;
    }
    Mask used = memory_mask;
    zones_.form_memory_group(memory_mask);
    std::ranges::for_each(memory_, [&](const Want& want) { std::ignore = want.take(memory_mask, all, is_init); });
    std::ranges::for_each(others_, [&](const Want& want) { used |= want.take(hint.mask, all, is_init); });
    return used;
  }

  /// The fewest zones that could hold it on an empty node. Zero if all could not.
  [[nodiscard]] int least_memory_width() const { return least_width(memory_); }

 private:
  template <typename Test>
  [[nodiscard]] Mask narrowest(const Test& test) const {
    Mask mask = 0;
    for (int width = 1; mask == 0 && width <= count_; ++width) {
      mask = find_mask(zones_.all(), width, test);
    }
    return mask;
  }

  [[nodiscard]] int least_width(std::span<const Want> together) const {
    const auto could_hold = [&](Mask mask) {
      return std::ranges::all_of(together,
                                 [&](const Want& want) { return sum_in(want.stock->size, mask) >= want.amount; });
    };
    return could_hold(zones_.all()) ? std::popcount(narrowest(could_hold)) : 0;
  }

  /// The width that every manager prefers. Zero if they differ, and then no set of zones is preferred.
  [[nodiscard]] int preferred_width() const {
    const int width = memory_.empty() ? least_width(std::span(others_).first(1)) : least_width(memory_);
    return std::ranges::all_of(others_, [&](const Want& want) { return least_width({&want, 1}) == width; }) ? width : 0;
  }

  [[nodiscard]] bool has_memory(Mask mask) const {
    return memory_.empty() || (zones_.can_be_memory_group(mask) &&
                               std::ranges::all_of(memory_, [&](const Want& want) { return want.has_room(mask); }));
  }

  [[nodiscard]] bool has_others(Mask mask) const {
    return std::ranges::all_of(others_, [&](const Want& want) { return want.has_room(mask); });
  }

  template <typename Test>
  [[nodiscard]] Mask best_of_width(int width, const Test& test) const {
    const api::NodeTopology& report = zones_.report();
    const bool goes_by_distance = report.prefers_closest && report.policy != NumaPolicy::single_node;
    Mask best = 0;
    find_mask(zones_.all(), width, [&](Mask mask) {
      best = test(mask) && (best == 0 || zones_.distance_within(mask) < zones_.distance_within(best)) ? mask : best;
      return best != 0 && !goes_by_distance;
    });
    return best;
  }

  /// Whether each manager has a set of zones with room such that they have just `mask` in common. That is exact for two
  /// zones; with more, the likely sets are tried.
  [[nodiscard]] bool is_common_part(Mask mask) const {
    const Mask all = zones_.all();
    Mask ungrouped = 0;
    for (std::size_t zone = 0; std::cmp_less(zone, count_); ++zone) {
      ungrouped |= zones_.memory_group(zone) == 0 ? Mask{1} << zone : 0;
    }
    const Mask own_group = zones_.memory_group(static_cast<std::size_t>(std::countr_zero(mask))) & all;
    return std::ranges::any_of(memory_.empty() ? std::array{all, all, all} : std::array{mask, own_group, ungrouped},
                               [&](Mask common) {
                                 if ((mask & ~common) != 0 || !has_memory(common)) {
                                   return false;
                                 }
                                 for (const Want& want : others_) {
                                   Mask own = all;
                                   for (Mask rest = common & ~mask; rest != 0; rest &= rest - 1) {
                                     own = want.has_room(own & ~(rest & -rest)) ? own & ~(rest & -rest) : own;
                                   }
                                   common &= own;
                                 }
                                 return common == mask;
                               });
  }

  /// best-effort aims at the width of the manager that needs most zones, and then at less, and then at more.
  [[nodiscard]] Mask best_compromise() const {
    int aim = memory_.empty() ? 0 : std::popcount(narrowest([this](Mask mask) { return has_memory(mask); }));
    for (const Want& want : others_) {
      aim = std::max(aim, std::popcount(narrowest([&](Mask mask) { return want.has_room(mask); })));
    }
    Mask best = 0;
    for (int step = 0; best == 0 && step < count_; ++step) {
      best = best_of_width(step < aim ? aim - step : step + 1, [this](Mask mask) { return is_common_part(mask); });
    }
    return best;
  }

  /// The memory manager widens a hint that is too small, but not a preferred one into one that it does not prefer.
  [[nodiscard]] Mask place_memory(const TopologyHint& hint) const {
    if (std::ranges::all_of(memory_,
                            [&](const Want& want) { return sum_in(want.stock->free, hint.mask) >= want.amount; })) {
      return zones_.can_be_memory_group(hint.mask) ? hint.mask : 0;
    }
    const Mask wider = narrowest([&](Mask mask) { return (hint.mask & ~mask) == 0 && has_memory(mask); });
    return hint.is_preferred && std::popcount(wider) != least_width(memory_) ? 0 : wider;
  }

  Zones& zones_;
  int count_;
  std::vector<Want> memory_;
  std::vector<Want> others_;
  bool has_part_of_a_byte_ = false;
};

}  // namespace

Needs::Needs(const api::Containers& containers) {
  api::Containers aligned = api::aligned_part(containers);
  whole.requests = api::total_requests(aligned, {});
  lasting = api::lasting_requests(aligned);
  parts = std::move(aligned.list);
  for (const auto& [name, quantity] : whole.requests) {
    if (!api::is_huge_pages(name) || std::ranges::any_of(parts, [&own = name](const api::Container& part) {
          return part.role == api::ContainerRole::main && part.requests.contains(own);
        })) {
      hinted.requests[name] = quantity;
    }
  }
}

Admission admit(const Needs& needs, Zones& zones) {
  const bool is_by_pod = zones.report().is_by_pod;
  const std::optional<TopologyHint> pod_hint = is_by_pod ? Request(needs.hinted, zones).merge_hints() : std::nullopt;
  Zones after = zones;
  Admission admission{.masks = std::vector<Mask>(is_by_pod ? 1 : needs.parts.size())};
  for (std::size_t position = 0; position < needs.parts.size(); ++position) {
    const api::Container& part = needs.parts[position];
    const std::optional<TopologyHint> hint = is_by_pod ? pod_hint : Request(part, after).merge_hints();
    const std::optional<Mask> used =
        hint ? Request(part, after).allocate(*hint, part.role == api::ContainerRole::init) : std::nullopt;
    if (!used) {
      return {.refused = is_by_pod ? &needs.whole : &part};
    }
    admission.masks[is_by_pod ? 0 : position] |= *used;
  }
  for (Zones::ZoneAmounts& stock : after.stocks()) {
    stock.reusable = {};
    stock.reused_in = 0;
  }
  zones = std::move(after);
  return admission;
}

bool spans_zones(const Needs& needs, Zones& zones) {
  const bool is_by_pod = zones.report().is_by_pod && zones.report().policy != NumaPolicy::none;
  return std::ranges::any_of(is_by_pod ? std::span(&needs.hinted, 1) : std::span(needs.parts),
                             [&](const api::Container& part) { return Request(part, zones).least_memory_width() > 1; });
}

}  // namespace berth::plugins::numa
