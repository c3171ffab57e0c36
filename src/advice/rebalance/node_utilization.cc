#include "advice/rebalance/node_utilization.h"

#include "plugins/load/forecast.h"

#include <algorithm>

namespace berth::rebalance {
namespace {

constexpr std::array signals{api::Signal::cpu_utilization, api::Signal::memory_utilization};

/// Its place in a Use. The other resources have no load, and go by requests.
std::optional<std::size_t> load_slot(ResourceId resource, bool by_load) {
  if (!by_load || (resource != resource::cpu && resource != resource::memory)) {
    return std::nullopt;
  }
  return resource == resource::cpu ? 0 : 1;
}

}  // namespace

NodeUtilization::NodeUtilization(ClusterState& cluster, bool with_load)
    : cluster_(cluster), sampled_(cluster.nodes().capacity()) {
  const auto* loads = cluster.find_extension<LoadStore>();
  if (!with_load || loads == nullptr) {
    return;
  }
  Forecast forecast(*loads, {});
  forecast.refresh(cluster);
  sampled_ = forecast.sampled(signals[0]) & forecast.sampled(signals[1]) & cluster.nodes().present();
  used_.resize(sampled_.capacity());
  size_.resize(sampled_.capacity());
  for (const NodeId node : sampled_) {
    for (const api::Signal signal : signals) {
      const std::size_t slot = index(signal);
      const double used = used_[index(node)][slot] = forecast.used(signal)[index(node)];
      size_[index(node)][slot] = forecast.size(signal)[index(node)];
      double asked = 0;
      for (const PodInfo& pod_info : cluster.pod_infos(node)) {
        asked += nominal_use(*pod_info.shape)[slot];
      }
      for (const PodInfo& pod_info : cluster.pod_infos(node)) {
        caused_[pod_info.pod][slot] = used * nominal_use(*pod_info.shape)[slot] / std::max(asked, 1.0);
      }
    }
  }
}

Use NodeUtilization::use_of(PodId pod) const {
  const Use* caused = find_in(caused_, pod);
  return caused != nullptr ? *caused : nominal_use(*cluster_.pod(pod).shape);
}

void NodeUtilization::carry(PodId pod, NodeId node, double sign) {
  if (!sampled_.contains(node)) {
    return;
  }
  Use& used = used_[index(node)];
  cluster_.journal().record([&used, before = used] { used = before; });
  std::ranges::transform(used, use_of(pod), used.begin(), [&](double all, double one) { return all + (sign * one); });
}

double NodeUtilization::share(NodeId node, ResourceId resource, bool by_load) const {
  if (const auto slot = load_slot(resource, by_load && sampled_.contains(node))) {
    return used_[index(node)][*slot] / size_[index(node)][*slot];
  }
  const ResourceColumns& columns = cluster_.resources()[resource];
  const double size = columns.allocatable_real[index(node)];
  return size > 0 ? columns.requested_real[index(node)] / size : 0;
}

double NodeUtilization::share_of(PodId pod, NodeId node, ResourceId resource, bool by_load) const {
  if (const auto slot = load_slot(resource, by_load && sampled_.contains(node))) {
    return use_of(pod)[*slot] / size_[index(node)][*slot];
  }
  const double size = cluster_.resources()[resource].allocatable_real[index(node)];
  return size > 0 ? static_cast<double>(demand_for(cluster_.pod(pod).shape->demands, resource).held) / size : 0;
}

double NodeUtilization::overshoot(NodeId node, const Limits& limits, std::optional<PodId> guest) const {
  constexpr double rounding = 1e-9;  // So that a node exactly at a limit is not past it, however it got there.
  double most = -1;
  for (const auto& [resource, limit] : limits.shares) {
    const double added = guest ? share_of(*guest, node, resource, limits.by_load) : 0;
    most = std::max(most, share(node, resource, limits.by_load) + added - limit - rounding);
  }
  return most;
}

NodeUtilization::Limits NodeUtilization::limits(const Strategy& strategy, const Thresholds& thresholds,
                                                double direction) const {
  Limits found{.by_load = strategy.by_load};
  const NodeSet& nodes = strategy.by_load ? sampled_ : cluster_.nodes().present();
  for (const auto& [name, threshold] : thresholds) {
    const std::optional<ResourceId> resource = cluster_.resources().find(name);
    if (!resource) {
      continue;
    }
    double sum = 0;
    for (const NodeId node : nodes) {
      sum += share(node, *resource, strategy.by_load);
    }
    const double mean = sum / static_cast<double>(std::max<std::size_t>(1, nodes.count()));
    found.shares.emplace_back(*resource,
                              strategy.is_from_mean ? std::max(0.0, mean + (direction * threshold)) : threshold);
  }
  return found;
}

}  // namespace berth::rebalance
