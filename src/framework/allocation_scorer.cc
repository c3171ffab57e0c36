#include "framework/allocation_scorer.h"

#include <algorithm>

namespace berth {
namespace {

const ResourceColumns* with_provided(const ClusterState& cluster, ResourceId id) {
  const ResourceColumns* columns = nullptr;
  for (const auto& extension : cluster.extensions()) {
    columns = columns != nullptr ? columns : extension->with_provided(id);
  }
  return columns;
}

}  // namespace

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

UtilizationCurve decode_curve(const api::Field& shape) {
  UtilizationCurve curve{};
  if (shape.items().empty()) {
    shape.fail("needs at least one point, as in [{utilization: 0, score: 0}, {utilization: 100, score: 10}]");
  }
  std::int32_t last_percent = -1;
  std::int32_t last_score = 0;
  for (const api::Field point : shape.items()) {
    point.allow({"utilization", "score"});
    const std::int32_t percent = point["utilization"].int32(0, 100).value_or(0);
    const std::int32_t score = 10 * point["score"].int32(0, 10).value_or(0);
    if (percent <= last_percent) {
      point["utilization"].fail("must be above that of the point before");
      break;
    }
    last_score = last_percent < 0 ? score : last_score;
    for (std::int32_t at = last_percent + 1; at <= 100; ++at) {
      const std::int32_t rise =
          (score - last_score) * (std::min(at, percent) - last_percent) / (percent - last_percent);
      curve.at(static_cast<std::size_t>(at)) = last_score + rise;
    }
    last_percent = percent;
    last_score = score;
  }
  return curve;
}

Scores AllocationScorer::score(const CycleState& cycle, const NodeSet& feasible) {
  const ResourceTable& table = cycle.cluster.resources();
  amounts_.clear();
  allocations_.clear();
  bool is_cacheable = true;
  for (const WeightedResource& weighted : resources_) {
    const ResourceId id = table.find(weighted.name).value_or(resource::pods);
    const Demand demand = id == resource::pods ? Demand() : demand_for(cycle.shape.demands, id);
    const std::int64_t added = amounts_.emplace_back(basis_ == Basis::padded ? demand.scored : demand.held);
    // A device that the pod does not use has no say, nor has the number of pods.
    if (id == resource::pods || (added == 0 && resource::is_scalar(id))) {
      continue;
    }
    const ResourceColumns* provided = resource::is_scalar(id) ? with_provided(cycle.cluster, id) : nullptr;
    const ResourceColumns& own = table[basis_ == Basis::padded ? resource::padded(id) : id];
    allocations_.push_back(
        {.columns = provided != nullptr ? provided : &own, .added = added, .weight = weighted.weight});
    is_cacheable = is_cacheable && provided == nullptr;
  }
  if (skips_best_effort() && std::ranges::all_of(amounts_, [](std::int64_t amount) { return amount == 0; })) {
    return {};
  }
  if (!is_cacheable) {  // The table's log knows nothing of what is provided.
    scratch_.resize(feasible.capacity());
    refresh(allocations_, table, table.all_blocks(), scratch_);
    return {.by_node = scratch_};
  }
  auto [column, hit] = cache_.lookup(amounts_);
  if (!hit) {  // Requests that are seen once are scored in scratch space, which stays in the processor's cache.
    column.seen = 0;
    scratch_.resize(feasible.capacity());
    refresh(allocations_, table, table.all_blocks(), scratch_);
    return {.by_node = scratch_, .edition = Edition::single_use};
  }
  column.edition = column.seen == 0 ? new_edition() : column.edition;
  column.scores.resize(feasible.capacity());
  refresh(allocations_, table, table.catch_up_or_sweep(column.seen), column.scores);
  return {.by_node = column.scores, .edition = column.edition};
}

}  // namespace berth
