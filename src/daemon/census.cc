#include "daemon/census.h"

#include <algorithm>
#include <cmath>

#include "daemon/live_scheduler.h"
#include "daemon/peers/peering.h"

namespace berth {
namespace {

std::array<double, 2> fragmentation_of(const ClusterState& cluster) {
  constexpr std::array counted{resource::cpu, resource::memory, resource::pods};
  const ResourceTable& table = cluster.resources();
  std::array<double, counted.size()> requested{};
  for (const NodeId node : cluster.nodes().present()) {
    for (std::size_t slot = 0; slot < counted.size(); ++slot) {
      requested[slot] += table[counted[slot]].requested_real[index(node)];
    }
  }
  const double pods = requested.back();
  if (pods == 0) {
    return {};
  }
  std::array<double, counted.size()> free{};
  double room = 0;  // For pods of the mean size.
  for (const NodeId node : cluster.nodes().present() - cluster.nodes().cordoned()) {
    double fits = HUGE_VAL;
    for (std::size_t slot = 0; slot < counted.size(); ++slot) {
      const double left = std::max(0.0, static_cast<double>(table[counted[slot]].free[index(node)]));
      free[slot] += left;
      fits = requested[slot] > 0 ? std::min(fits, std::floor(left * pods / requested[slot])) : fits;
    }
    room += fits;
  }
  const auto stranded = [&](std::size_t slot) {
    return free[slot] > 0 && requested[slot] > 0 ? 1 - (room * requested[slot] / pods / free[slot]) : 0;
  };
  return {stranded(0), stranded(1)};
}

}  // namespace

Census take_census(const LiveScheduler& live) {
  constexpr std::size_t most_tenants = 200;
  const ClusterState& cluster = live.cluster();
  Census census{.fragmentation = fragmentation_of(cluster)};
  census.pending_by_reason["SchedulingGates"] = live.queue().gated();
  for (const auto& [pod, plugins] : live.refusals()) {
    ++census.pending_by_reason[plugins.empty() ? "Other" : plugins.front()];
    for (const std::string_view plugin : plugins) {
      ++census.refused[{plugin, cluster.pod(pod).shape->spec->handling->scheduler_name}];
    }
  }
  if (const LiveScheduler::Peering* peering = live.peering()) {
    using enum peers::Duty::Kind;
    census.pending_by_reason["Peers"] = peering->set_aside();
    census.duties = {{"partition", peers::count_of(partition, peering->duties())},
                     {"home", peers::count_of(home, peering->duties())},
                     {"global", peers::count_of(global, peering->duties())}};
  }
  census.nodes_ready.reserve(cluster.nodes().size());
  for (const NodeId node : cluster.nodes().present()) {
    if (const std::optional<bool> is_ready = cluster.nodes()[node].is_ready) {
      census.nodes_ready.emplace_back(cluster.nodes().name(node), *is_ready);
    }
  }
  for (const auto& [name, tenant] : cluster.tenants().all()) {
    if (const std::optional<double> weight = tenant.has_quota() ? live.engine().weight_of(tenant) : std::nullopt) {
      census.tenant_weights.emplace_back(name, *weight);
    }
  }
  std::ranges::sort(census.tenant_weights, {},
                    [](const auto& entry) { return std::pair(-entry.second, std::string_view(entry.first)); });
  census.tenant_weights.resize(std::min(census.tenant_weights.size(), most_tenants));
  return census;
}

}  // namespace berth
