#include "framework/allocation_scorer.h"

#include <algorithm>

namespace berth {
std::vector<WeightedResource> decode_weighted_resources(const api::Field& field) {
  if (field.items().empty()) {
    return {{.name = "cpu"}, {.name = "memory"}};
  }
  return field.list([](const api::Field& item) {
    item.allow({"name", "weight"});
    return WeightedResource{.name = item["name"].required().string(),
                            .weight = std::max(1, item["weight"].int32(0, 100).value_or(1))};
  });
}

Scores AllocationScorer::score(const CycleState& cycle, const NodeSet& feasible) {
  const ResourceTable& table = cycle.cluster.resources();
  amounts_.clear();
  allocations_.clear();
  for (const WeightedResource& weighted : resources_) {
    const ResourceId id = table.find(weighted.name).value_or(resource::pods);
    const Demand demand = id == resource::pods ? Demand() : demand_for(cycle.shape.demands, id);
    const std::int64_t added = amounts_.emplace_back(basis_ == Basis::padded ? demand.scored : demand.held);
    // A device that the pod does not use has no say, nor has the number of pods.
    if (id != resource::pods && (added != 0 || !resource::is_scalar(id))) {
      allocations_.push_back({.columns = &table[basis_ == Basis::padded ? resource::padded(id) : id],
                              .added = added,
                              .weight = weighted.weight});
    }
  }
  if (basis_ == Basis::actual && std::ranges::all_of(amounts_, [](std::int64_t amount) { return amount == 0; })) {
    return {};
  }
  auto [column, hit] = cache_.lookup(amounts_);
  // Requests that are seen once are scored in scratch space, which stays in the processor's cache.
  column.seen = hit ? column.seen : 0;
  std::vector<std::uint8_t>& scores = hit ? column.scores : scratch_;
  scores.resize(feasible.capacity());
  refresh(allocations_, table, hit ? table.catch_up(column.seen) : table.all_blocks(), scores);
  return {.by_node = scores};
}

}  // namespace berth
