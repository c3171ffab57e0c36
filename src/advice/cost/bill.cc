#include "advice/cost/bill.h"

#include <algorithm>

#include "api/resources.h"
#include "sim/autoscalers/karpenter/objects.h"
#include "sim/simulated_cluster.h"

namespace berth::cost {
namespace {

constexpr double gibibyte = 1 << 30;

Amount share_of(const ClusterState& state, const PodShape& pod, const Amount& node) {
  Amount share{.cpus = static_cast<double>(demand_for(pod.demands, resource::cpu).held) / 1000,
               .gibibytes = static_cast<double>(demand_for(pod.demands, resource::memory).held) / gibibyte};
  for (const Demand& demand : pod.demands) {
    const bool is_padded = demand.resource == resource::padded_cpu || demand.resource == resource::padded_memory;
    share.size +=
        is_padded ? 0 : scaling::size_of(state.resources().name(demand.resource), static_cast<double>(demand.held));
  }
  share.price = node.size > 0 ? node.price * std::min(1.0, share.size / node.size) : 0;
  return share;
}

}  // namespace

Amount& Amount::operator+=(const Amount& other) {
  return *this = {.price = price + other.price,
                  .cpus = cpus + other.cpus,
                  .gibibytes = gibibytes + other.gibibytes,
                  .size = size + other.size};
}

Amount& Amount::operator-=(const Amount& other) {
  return *this += {.price = -other.price, .cpus = -other.cpus, .gibibytes = -other.gibibytes, .size = -other.size};
}

Amount amount_of(const SimulatedCluster& cluster, NodeId node) {
  const api::ResourceList& allocatable = cluster.state().nodes()[node].allocatable;
  return {.price = cluster.autoscaling().fleet().price_of(node).value_or(0),
          .cpus = static_cast<double>(allocatable.value_or(api::cpu, {}).millis()) / 1000,
          .gibibytes = static_cast<double>(allocatable.value_or(api::memory, {}).units()) / gibibyte,
          .size = scaling::size_of(allocatable)};
}

Amount requested_on(const SimulatedCluster& cluster, NodeId node) {
  const Amount all = amount_of(cluster, node);
  Amount sum;
  for (const PodInfo& one : cluster.state().pod_infos(node)) {
    sum += share_of(cluster.state(), *one.shape, all);
  }
  return sum;
}

Amount total_of(const SimulatedCluster& cluster) {
  Amount sum;
  for (const NodeId node : cluster.state().nodes().present()) {
    sum += amount_of(cluster, node);
  }
  return sum;
}

Bill make_bill(const SimulatedCluster& cluster) {
  const ClusterState& state = cluster.state();
  const scaling::NodeAutoscaling& autoscaling = cluster.autoscaling();
  Bill bill;
  for (const NodeId node : state.nodes().present()) {
    if (autoscaling.fleet().launch_of(node) != nullptr) {
      continue;
    }
    const scaling::NodeSummary summary = autoscaling.summary_of(node);
    const Amount all = amount_of(cluster, node);
    const Amount requested = requested_on(cluster, node);
    const double excess = requested.price > all.price ? requested.price / all.price : 1;  // It may be overcommitted.
    for (const PodInfo& one : state.pod_infos(node)) {
      Amount share = share_of(state, *one.shape, all);
      share.price /= excess;
      bill.namespaces[one.shape->namespace_name] += share;
    }
    for (Bill::Pool* sum : {&bill.total, &bill.pools[summary.pool]}) {
      ++sum->nodes;
      sum->unpriced += summary.price ? 0 : 1;
      sum->all += all;
      sum->idle += {.price = std::max(0.0, all.price - requested.price),
                    .cpus = std::max(0.0, all.cpus - requested.cpus),
                    .gibibytes = std::max(0.0, all.gibibytes - requested.gibibytes),
                    .size = std::max(0.0, all.size - requested.size)};
    }
    if (!summary.price && autoscaling.fleet().has_prices()) {
      bill.unpriced.push_back(summary);
    }
  }
  bill.unbound_pods = static_cast<std::size_t>(
      std::ranges::count_if(state.all_pods(), [&](PodId pod) { return !state.pod(pod).node; }));
  return bill;
}

}  // namespace berth::cost
