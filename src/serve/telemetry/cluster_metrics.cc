#include "serve/telemetry/cluster_metrics.h"

#include <algorithm>
#include <cmath>

#include "serve/live_scheduler.h"
#include "serve/peers/peer_coordinator.h"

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

ClusterMetrics take_census(const LiveScheduler& live) {
  const ClusterState& cluster = live.cluster();
  ClusterMetrics census{.fragmentation = fragmentation_of(cluster)};
  census.pending_by_reason["SchedulingGates"] = live.queue().gated();
  for (const auto& [pod, plugins] : live.loop().refusals()) {
    ++census.pending_by_reason[plugins.empty() ? "Other" : plugins.front()];
    for (const std::string_view plugin : plugins) {
      ++census.refused[{plugin, cluster.pod(pod).shape->spec->handling->scheduler_name}];
    }
  }
  if (const auto* peering = dynamic_cast<const peers::PeerCoordinator*>(&live.coordinator())) {
    using enum peers::ShardLease::Kind;
    census.pending_by_reason["Peers"] = peering->set_aside();
    census.shard_leases = {{"partition", peers::count_of(partition, peering->shard_leases())},
                           {"home", peers::count_of(shard, peering->shard_leases())},
                           {"global", peers::count_of(global, peering->shard_leases())}};
  }
  census.nodes_ready.reserve(cluster.nodes().size());
  for (const NodeId node : cluster.nodes().present()) {
    if (const std::optional<bool> is_ready = cluster.nodes()[node].is_ready) {
      census.nodes_ready.emplace_back(cluster.nodes().name(node), *is_ready);
    }
  }
  for (const auto& extension : cluster.extensions()) {
    extension->collect_metrics(census.plugin_samples);
  }
  return census;
}

}  // namespace berth
