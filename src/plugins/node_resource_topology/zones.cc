#include "plugins/node_resource_topology/zones.h"

#include <algorithm>

#include "api/resources.h"

namespace berth::plugins::numa {
namespace {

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

/// Takes up to `wanted` from those zones, the fullest stock first, and returns what it took.
Amounts draw(Amounts& from, Mask mask, std::int64_t& wanted) {
  Amounts taken{};
  while (wanted > 0 && sum_in(from, mask) > 0) {
    std::size_t richest = 0;
    const auto within = [&](std::size_t zone) { return ((mask >> zone) & 1U) != 0 ? from[zone] : 0; };
    for (std::size_t zone = 0; zone < from.size(); ++zone) {
      richest = within(zone) > within(richest) ? zone : richest;
    }
    taken[richest] = std::min(wanted, from[richest]);
    from[richest] -= taken[richest];
    wanted -= taken[richest];
  }
  return taken;
}

/// What an init container takes stays its pod's, for the containers after it to use again.
void take(Zones::ZoneAmounts& stock, std::int64_t amount, Mask mask, bool is_init) {
  const Amounts reused = draw(stock.reusable, mask, amount);
  const Amounts fresh = draw(stock.free, mask, amount);
  for (std::size_t zone = 0; is_init && zone < fresh.size(); ++zone) {
    stock.reusable[zone] += reused[zone] + fresh[zone];
  }
}

}  // namespace

Needs::Needs(const api::Containers& containers) {
  api::Containers aligned = api::aligned_part(containers);
  whole.requests = api::total_requests(aligned, {});
  lasting = api::lasting_requests(aligned);
  parts = std::move(aligned.list);
}

Zones::Zones(const api::NodeTopology& report) : report_(&report) {
  for (std::size_t zone = 0; zone < report.zones.size(); ++zone) {
    for (const auto& [name, amounts] : report.zones[zone].resources) {
      if (amounts.capacity == 0) {
        continue;
      }
      const auto known = std::ranges::find(stocks_, name, &ZoneAmounts::name);
      ZoneAmounts& stock = known != stocks_.end()
                               ? *known
                               : stocks_.emplace_back(ZoneAmounts{
                                     .name = name, .is_memory = name == api::memory || api::is_huge_pages(name)});
      stock.size[zone] = stock.is_memory ? amounts.allocatable : amounts.capacity;
      stock.allocatable[zone] = amounts.allocatable;
      stock.free[zone] = amounts.available;
    }
  }
}

void Zones::bound_use(ZoneAmounts& stock, std::int64_t most) const {
  for (std::size_t zone = 0; zone < report_->zones.size(); ++zone) {
    stock.free[zone] = std::max(stock.free[zone], stock.allocatable[zone] - most);
  }
}

Zones::Wants Zones::wants_of(const api::Container& container) {
  Wants wants;
  for (ZoneAmounts& stock : stocks_) {
    if (const api::Quantity* quantity = container.requests.find(stock.name)) {
      wants.push_back({.stock = &stock, .amount = api::to_amount(stock.name, *quantity)});
    }
  }
  return wants;
}

int Zones::preferred_width(const Wants& wants) const {
  int common = 0;
  for (const Want& want : wants) {
    const auto could_hold = [&](Mask mask) {
      return std::ranges::all_of(wants, [&](const Want& one) {
        const bool goes_with_it = &one == &want || (one.stock->is_memory && want.stock->is_memory);
        return !goes_with_it || sum_in(one.stock->size, mask) >= one.amount;
      });
    };
    int width = could_hold(all()) ? 1 : 0;
    while (width > 0 && find_mask(all(), width, could_hold) == 0) {
      ++width;
    }
    if (width == 0 || (common != 0 && width != common)) {
      return 0;
    }
    common = width;
  }
  return common;
}

Mask Zones::best_of_width(const Wants& wants, int width) const {
  const bool goes_by_distance = report_->prefers_closest && report_->policy != api::NumaPolicy::single_node;
  Mask best = 0;
  find_mask(all(), width, [&](Mask mask) {
    const bool has_room = std::ranges::all_of(wants, [&](const Want& want) {
      const ZoneAmounts& stock = *want.stock;
      const bool has_all_reusable = stock.is_memory || sum_in(stock.reusable, all() & ~mask) == 0;
      return has_all_reusable && sum_in(stock.free, mask) + sum_in(stock.reusable, mask) >= want.amount;
    });
    best = has_room && (best == 0 || distance_within(mask) < distance_within(best)) ? mask : best;
    return best != 0 && !goes_by_distance;
  });
  return best;
}

Mask Zones::choose(const Wants& wants) const {
  if (report_->rejects_pods()) {
    const int width = preferred_width(wants);
    return width == 0 || (width > 1 && report_->policy == api::NumaPolicy::single_node) ? 0
                                                                                        : best_of_width(wants, width);
  }
  const int count = std::popcount(all());
  Mask best = best_of_width(wants, count) == 0 ? all() : 0;
  for (int width = 1; best == 0; ++width) {
    best = best_of_width(wants, width);
  }
  return best;
}

Zones::Admission Zones::admit(const Needs& needs) {
  const std::vector<ZoneAmounts> before = stocks_;
  Admission admission;
  for (const api::Container& part : report_->is_by_pod ? std::span(&needs.whole, 1) : std::span(needs.parts)) {
    const Wants wants = wants_of(part);
    const Mask mask = admission.masks.emplace_back(wants.empty() ? 0 : choose(wants));
    if (mask == 0 && !wants.empty()) {
      stocks_ = before;
      return {.refused = &part};
    }
    for (const Want& want : wants) {
      take(*want.stock, want.amount, mask, part.role == api::ContainerRole::init);
    }
  }
  std::ranges::for_each(stocks_, [](ZoneAmounts& stock) { stock.reusable = {}; });
  return admission;
}

std::int64_t Zones::distance_within(Mask mask) const {
  constexpr std::int64_t unknown = 255;
  const std::vector<api::NumaZone>& zones = report_->zones;
  std::int64_t sum = 0;
  for (std::size_t from = 0; from < zones.size(); ++from) {
    for (std::size_t to = 0; to < zones.size(); ++to) {
      sum += ((mask >> from) & (mask >> to) & 1U) != 0 ? zones[from].distances.value_or(zones[to].name, unknown) : 0;
    }
  }
  return sum;
}

bool Zones::is_closest(Mask mask) const {
  const std::int64_t own = distance_within(mask);
  return find_mask(all(), std::popcount(mask), [&](Mask other) { return distance_within(other) < own; }) == 0;
}

}  // namespace berth::plugins::numa
