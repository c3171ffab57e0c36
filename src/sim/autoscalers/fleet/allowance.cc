#include "sim/autoscalers/fleet/allowance.h"

#include <algorithm>

namespace berth::scaling {

Allowance::Allowance(const ClusterState& cluster, const Fleet& fleet, std::size_t pool)
    : Allowance(cluster.nodes(), fleet.members(pool), fleet.pools()[pool].most, fleet.pools()[pool].limits) {
  nodes_ = std::min(nodes_, Fleet::most_launches - std::min(Fleet::most_launches, fleet.launch_count()));
}

Allowance::Allowance(const NodeTable& nodes, std::span<const NodeId> members, std::size_t most,
                     const api::ResourceList& limits)
    : nodes_(most - std::min(most, members.size())) {
  for (const auto& [resource, limit] : limits) {
    left_[resource] = limit.exact_millis();
  }
  for (const NodeId node : has_limits() ? members : std::span<const NodeId>()) {
    const api::ResourceList capacity = capacity_of(nodes[node]);
    for (const auto& [resource, limit] : limits) {
      left_[resource] -= capacity.value_or(resource, {}).exact_millis();
    }
  }
}

std::string_view Allowance::exceeded_by(const api::ResourceList& capacity, std::size_t count) const {
  for (const auto& [resource, left] : left_) {
    if (capacity.value_or(resource, {}).exact_millis() * static_cast<std::int64_t>(count) > left) {
      return resource;
    }
  }
  return {};
}

void Allowance::take(const api::ResourceList& capacity) {
  --nodes_;
  for (const auto& [resource, amount] : capacity) {
    if (left_.contains(resource)) {
      left_[resource] -= amount.exact_millis();
    }
  }
}

ZoneSizes::ZoneSizes(const ClusterState& cluster, const Fleet& fleet) : fleet_(fleet) {
  for (std::size_t pool = 0; pool < fleet.pools().size(); ++pool) {
    for (const NodeId node : fleet.members(pool)) {
      ++sizes_[{pool, cluster.nodes()[node].meta.labels->value_or(api::zone_label, "")}];
    }
  }
}

const Offer& ZoneSizes::take_cheapest(std::span<const OfferId> options) {
  const Offers& offers = fleet_.offers();
  const Offer* best = &offers[options.front()];
  for (auto other = options.begin(); other != options.end() && offers[*other].cost <= best->cost; ++other) {
    best = of(offers[*other]) < of(*best) ? &offers[*other] : best;
  }
  take(*best);
  return *best;
}

}  // namespace berth::scaling
