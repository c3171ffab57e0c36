#include "plugins/node_resources_fit/fit_filter.h"

#include <fmt/format.h>

#include <algorithm>

#include "api/resources.h"
#include "framework/filter_results.h"

namespace berth::plugins {

bool FitFilter::is_ignored(std::string_view name) const {
  return api::is_extended(name) && (std::ranges::count(ignored_.resources, name) > 0 ||
                                    std::ranges::count(ignored_.groups, name.substr(0, name.find('/'))) > 0);
}

const NodeSet& FitFilter::at_least(Rooms& cache, const ClusterState& cluster, const Need& need,
                                   std::span<const std::int64_t> column, std::span<const std::int64_t> least) {
  auto [room, hit] = cache.lookup({need.resource, need.amount});
  room.seen = hit ? room.seen : 0;
  room.nodes.grow(cluster.nodes().capacity());
  kernels::select_at_least(column, need.amount, cluster.resources().catch_up_or_sweep(room.seen), room.nodes, least);
  return room.nodes;
}

NodeSet FitFilter::lacking(const ClusterState& cluster, Need need) const {
  need.amount = 1;
  return cluster.nodes().present() - at_least(sizes_, cluster, need, need.columns->allocatable, {});
}

void FitFilter::filter(const CycleState& cycle, FilterResults& results) {
  const ResourceTable& table = cycle.cluster.resources();
  needs_.clear();
  for (const Demand& demand : cycle.shape.demands) {
    if (demand.asked == 0 || (resource::is_scalar(demand.resource) && is_ignored(table.name(demand.resource)))) {
      continue;
    }
    const Need need{.resource = demand.resource,
                    .amount = demand.asked,
                    .columns = &table[demand.resource],
                    .is_provided = results.is_provided(demand.resource)};
    NodeSet& passing =
        results.add({.tag = needs_.size(), .reads_pods = true, .resolvable = true, .with_previous = !needs_.empty()});
    passing &= at_least(rooms_, cycle.cluster, need, need.columns->free, need.columns->least_free);
    if (need.is_provided) {
      passing |= lacking(cycle.cluster, need);
    }
    needs_.push_back(need);
  }
}

std::string FitFilter::reason(const CycleState& cycle, std::size_t tag) const {
  const ResourceId id = needs_[tag].resource;
  return id == resource::pods ? "Too many pods" : "Insufficient " + cycle.cluster.resources().name(id);
}

std::string FitFilter::detail(const CycleState& cycle, std::size_t tag, NodeId node) const {
  const Need& need = needs_[tag];
  const std::int64_t allocatable = need.columns->allocatable[index(node)];
  if (need.resource == resource::pods) {
    return allocatable == 0 ? "status.allocatable.pods is missing or zero"
                            : fmt::format("all {} pod slots are taken", allocatable);
  }
  const std::string& name = cycle.cluster.resources().name(need.resource);
  const std::string needed = api::format_amount(name, need.amount);
  if (allocatable == 0) {
    return fmt::format("needs {}, the node has none", needed);
  }
  return fmt::format("needs {}, {} free", needed,
                     api::format_at_most(name, std::max<std::int64_t>(0, need.columns->free[index(node)])));
}

std::int64_t FitFilter::miss(const CycleState& /*cycle*/, std::size_t tag, NodeId node) const {
  return needs_[tag].amount - std::max<std::int64_t>(0, needs_[tag].columns->free[index(node)]);
}

bool FitFilter::queueing_hint(const ClusterState& cluster, const PodShape& refused, const NodeChange& change) const {
  const ResourceTable& table = cluster.resources();
  const auto fits_if_empty = [&](const Demand& demand) {
    const std::int64_t allocatable = table[demand.resource].allocatable[index(change.node)];
    const bool may_be_provided = allocatable == 0 && resource::is_scalar(demand.resource) &&
                                 cluster.features().has(api::Feature::dra_extended_resource);
    return demand.asked <= allocatable || may_be_provided || is_ignored(table.name(demand.resource));
  };
  return change.pod != nullptr ? change.has_left : std::ranges::all_of(refused.demands, fits_if_empty);
}

void FitFilter::drop_unresolvable(const CycleState& cycle, std::size_t tag, NodeSet& nodes) const {
  const Need& need = needs_[tag];
  // kube-scheduler tries preemption even where no pod is allowed at all.
  if (need.resource == resource::pods || !cycle.cluster.features().has(api::Feature::oversized_is_unresolvable)) {
    return;
  }
  NodeSet large_enough = at_least(sizes_, cycle.cluster, need, need.columns->allocatable, {});
  nodes &= need.is_provided ? large_enough |= lacking(cycle.cluster, need) : large_enough;
}

void FitFilter::focus(const CycleState& /*cycle*/, NodeId node) {
  for (Need& need : needs_) {
    const ResourceColumns& columns = *need.columns;
    const std::int64_t free = columns.free[index(node)];  // One that is below zero may have been cut off.
    need.spare = (free >= 0 ? free : columns.allocatable[index(node)] - columns.requested[index(node)]) - need.amount;
    need.is_moot = need.is_provided && columns.allocatable[index(node)] == 0;
  }
}

void FitFilter::adjust(const CycleState& /*cycle*/, const PodAdjustment& change) {
  const auto& [id, other, sign, is_nominated_pod] = change;
  for (Need& need : needs_) {
    const std::int64_t held = demand_for(other.demands, need.resource).held;
    need.spare += sign > 0 ? -held : held;
  }
}

}  // namespace berth::plugins
