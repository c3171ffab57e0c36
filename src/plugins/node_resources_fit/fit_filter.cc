#include "plugins/node_resources_fit/fit_filter.h"

#include <fmt/core.h>

#include <algorithm>

#include "api/resources.h"
#include "engine/sieve.h"

namespace berth::plugins {

bool FitFilter::is_ignored(std::string_view name) const {
  return api::is_extended(name) && (std::ranges::count(ignored_.resources, name) > 0 ||
                                    std::ranges::count(ignored_.groups, name.substr(0, name.find('/'))) > 0);
}

void FitFilter::filter(const Cycle& cycle, Sieve& sieve) {
  const ResourceTable& table = cycle.cluster.resources();
  needs_.clear();
  for (const Demand& demand : cycle.shape.demands) {
    if (demand.asked == 0 || (resource::is_scalar(demand.resource) && is_ignored(table.name(demand.resource)))) {
      continue;
    }
    const ResourceColumns& columns = table[demand.resource];
    auto [room, hit] = rooms_.lookup({demand.resource, demand.asked});
    room.seen = hit ? room.seen : 0;
    room.nodes.grow(cycle.cluster.nodes().capacity());
    kernels::select_at_least(columns.free, demand.asked, table.catch_up(room.seen), room.nodes, columns.least_free);
    sieve.add({.tag = needs_.size(), .reads_pods = true, .curable = true, .with_previous = !needs_.empty()}) &=
        room.nodes;
    needs_.push_back({.resource = demand.resource, .amount = demand.asked, .columns = &columns, .spare = 0});
  }
}

std::string FitFilter::reason(const Cycle& cycle, std::size_t tag) const {
  const ResourceId id = needs_[tag].resource;
  return id == resource::pods ? "Too many pods" : "Insufficient " + cycle.cluster.resources().name(id);
}

std::string FitFilter::detail(const Cycle& cycle, std::size_t tag, NodeId node) const {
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

std::int64_t FitFilter::miss(const Cycle& /*cycle*/, std::size_t tag, NodeId node) const {
  return needs_[tag].amount - std::max<std::int64_t>(0, needs_[tag].columns->free[index(node)]);
}

void FitFilter::drop_hopeless(const Cycle& cycle, std::size_t tag, NodeSet& nodes) const {
  const Need& need = needs_[tag];
  if (need.resource == resource::pods) {  // kube-scheduler tries preemption even where no pod is allowed at all.
    return;
  }
  NodeSet large_enough(nodes.capacity());
  kernels::select_at_least(need.columns->allocatable, need.amount, cycle.cluster.resources().all_blocks(),
                           large_enough);
  nodes &= large_enough;
}

void FitFilter::focus(const Cycle& /*cycle*/, NodeId node) {
  for (Need& need : needs_) {
    need.spare = need.columns->allocatable[index(node)] - need.columns->requested[index(node)] - need.amount;
  }
}

void FitFilter::adjust(const Cycle& /*cycle*/, const Adjustment& change) {
  const auto& [id, other, sign, is_nominee] = change;
  for (Need& need : needs_) {
    need.spare -= Wide{sign} * demand_for(other.demands, need.resource).held;
  }
}

}  // namespace berth::plugins
