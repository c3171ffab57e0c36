#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "advice/rebalance/descheduler_policy.h"
#include "plugins/load/forecast.h"

namespace berth::rebalance {

/// How full the nodes are, by requests or by load, as pods are moved. A node's load is known only as a whole, so each
/// of its pods is taken to cause the part that it has of the requests there.
class NodeUtilization {
 public:
  /// Thresholds, with their resources looked up.
  struct Limits {
    bool by_load = false;
    std::vector<std::pair<ResourceId, double>> shares;
  };

  NodeUtilization(ClusterState& cluster, bool with_load);

  [[nodiscard]] Limits high(const Strategy& strategy) const { return limits(strategy, strategy.high, 1); }
  [[nodiscard]] Limits low(const Strategy& strategy) const { return limits(strategy, strategy.low, -1); }

  /// Whether there is anything to go by. By load, that takes a fresh sample.
  [[nodiscard]] bool knows(NodeId node, bool by_load) const { return !by_load || sampled_.contains(node); }
  [[nodiscard]] double share(NodeId node, ResourceId resource, bool by_load) const;
  /// What the pod adds to that, or would.
  [[nodiscard]] double share_of(PodId pod, NodeId node, ResourceId resource, bool by_load) const;
  /// The most by which a share is past its limit, with `guest` there too. Negative if all are below.
  [[nodiscard]] double overshoot(NodeId node, const Limits& limits, std::optional<PodId> guest = std::nullopt) const;

  /// Enters a pod's load on a node or, with a `sign` of -1, takes it off. A Transaction can undo it.
  void carry(PodId pod, NodeId node, double sign);

 private:
  [[nodiscard]] Limits limits(const Strategy& strategy, const Thresholds& thresholds, double direction) const;
  [[nodiscard]] Use use_of(PodId pod) const;

  ClusterState& cluster_;
  NodeSet sampled_;
  std::vector<Use> used_;  ///< By node.
  std::vector<Use> size_;
  std::unordered_map<PodId, Use> caused_;
};

}  // namespace berth::rebalance
