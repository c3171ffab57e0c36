#include "plugins/node_resource_topology/strategy.h"

#include <algorithm>
#include <cmath>

namespace berth::plugins::numa {
namespace {

/// The figures of scheduler-plugins: an eighth off for each zone, and half of that back for the closest ones.
std::uint8_t score_width(const Zones& zones, const std::vector<Mask>& masks) {
  constexpr int step = 100 / 8;
  const int widest = std::popcount(std::ranges::max(masks, {}, [](Mask mask) { return std::popcount(mask); }));
  const bool are_closest = std::ranges::all_of(masks, [&](Mask mask) { return mask == 0 || zones.is_closest(mask); });
  return static_cast<std::uint8_t>(std::max(0, 100 - (widest * step) + (are_closest ? step / 2 : 0)));
}

}  // namespace

Strategy::Strategy(const api::Field& field)
    : type_(field["type"]
                .choice<Type>({{"LeastAllocated", Type::least_allocated},
                               {"MostAllocated", Type::most_allocated},
                               {"BalancedAllocation", Type::balanced},
                               {"LeastNUMANodes", Type::fewest_zones}})
                .value_or(Type::least_allocated)) {
  field.allow({"type", "resources"});
  for (const api::Field resource : field["resources"].items()) {
    resource.allow({"name", "weight"});
    weights_[resource["name"].required().text()] = std::max(1, resource["weight"].int32(0).value_or(1));
  }
}

std::uint8_t Strategy::score(const Zones& zones, const Needs& needs, const std::vector<Mask>& masks) const {
  Mask used = 0;
  std::ranges::for_each(masks, [&](Mask mask) { used |= mask; });
  if (used == 0 || type_ == Type::fewest_zones) {
    return used == 0 ? 0 : score_width(zones, masks);
  }
  double weights = 0;
  double shares = 0;
  double squares = 0;
  for (const Zones::ZoneAmounts& stock : zones.stocks()) {
    const double weight = needs.whole.requests.contains(stock.name) ? weights_.value_or(stock.name, 1) : 0;
    const auto allocatable = static_cast<double>(std::max<std::int64_t>(1, sum_in(stock.allocatable, used)));
    const double share = 1 - std::min(1.0, static_cast<double>(sum_in(stock.free, used)) / allocatable);
    weights += weight;
    shares += weight * share;
    squares += weight * share * share;
  }
  const double mean = shares / weights;
  const double deviation = std::sqrt(std::max(0.0, (squares / weights) - (mean * mean)));
  const double badness = type_ == Type::balanced ? deviation : mean;
  return static_cast<std::uint8_t>(std::lround(100 * (type_ == Type::most_allocated ? mean : 1 - badness)));
}

}  // namespace berth::plugins::numa
