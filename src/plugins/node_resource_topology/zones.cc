#include "plugins/node_resource_topology/zones.h"

#include <algorithm>

#include "api/resources.h"
#include "base/text.h"

namespace berth::plugins::numa {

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
  // Some exporters list a resource whose manager is off, with nothing to allocate.
  std::erase_if(stocks_, [this](const ZoneAmounts& stock) { return sum_in(stock.allocatable, all()) == 0; });
  const Mask in_use = memory_in_use();
  for (std::size_t zone = 0; zone < report.zones.size(); ++zone) {
    // A kubelet can be brought to put a zone into two groups, and then nothing more is sure to be let in.
    const std::vector<std::string>& named = report.zones[zone].memory_groups;
    const Mask stated = named.size() == 1 ? mask_named(named.front()) : ~Mask{0};
    groups_[zone] = named.empty() ? in_use & (Mask{1} << zone) : stated | (Mask{1} << zone);
  }
}

void Zones::bound_use(ZoneAmounts& stock, std::int64_t most) const {
  for (std::size_t zone = 0; zone < report_->zones.size(); ++zone) {
    stock.free[zone] = std::max(stock.free[zone], stock.allocatable[zone] - most);
  }
}

Mask Zones::mask_named(std::string_view names) const {
  const std::vector<std::string> listed = split(names, ",");
  Mask mask = 0;
  for (std::size_t zone = 0; zone < report_->zones.size(); ++zone) {
    mask |= std::ranges::count(listed, report_->zones[zone].name) > 0 ? Mask{1} << zone : 0;
  }
  return mask;
}

Mask Zones::memory_in_use() const {
  Mask mask = 0;
  for (const ZoneAmounts& stock : stocks_) {
    for (std::size_t zone = 0; stock.is_memory && zone < report_->zones.size(); ++zone) {
      mask |= stock.free[zone] < stock.allocatable[zone] ? Mask{1} << zone : 0;
    }
  }
  return mask;
}

bool Zones::can_be_memory_group(Mask mask) const {
  for (Mask rest = mask; rest != 0; rest &= rest - 1) {
    if (const Mask group = groups_[static_cast<std::size_t>(std::countr_zero(rest))]; group != 0 && group != mask) {
      return false;
    }
  }
  return true;
}

void Zones::form_memory_group(Mask mask) {
  for (Mask rest = mask; rest != 0; rest &= rest - 1) {
    groups_[static_cast<std::size_t>(std::countr_zero(rest))] = mask;
  }
}

void Zones::dissolve_empty_memory_groups() {
  std::ranges::replace_if(groups_, [in_use = memory_in_use()](Mask group) { return (group & in_use) == 0; }, Mask{0});
}

void Zones::assume_wide_memory_group() {
  if (std::ranges::all_of(report_->zones, [](const api::NumaZone& zone) { return zone.memory_groups.empty(); })) {
    form_memory_group(memory_in_use());
  }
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
