#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "scheduler/explanation.h"
#include "state/cluster_state.h"

/// The verdicts on thousands of nodes, gathered into a few groups.
namespace berth {

/// One reason, with the nodes that were refused for it grouped by what exactly decided, nearest miss first.
struct Cause {
  struct Variant {
    std::string detail;
    std::string blocker;  ///< The pod that stands in the way, if it is about one.
    std::int64_t miss = 0;
    std::vector<NodeId> nodes;
  };

  std::string reason;
  ReasonCode code = ReasonCode::other;
  std::size_t nodes = 0;
  std::vector<Variant> variants;
};

/// The nodes that are refused for the very same set of reasons.
struct NodeGroup {
  std::vector<NodeId> nodes;
  std::vector<Cause> causes;
};

/// Only each node's first refusal, as kube-scheduler's message counts them. The most widespread first.
std::vector<Cause> first_causes(const Explanation& explanation, const ClusterState& cluster);

/// Those with the fewest reasons first, then the largest.
std::vector<NodeGroup> group_nodes(const Explanation& explanation, const ClusterState& cluster);

/// In one line, the reasons of the nodes that come nearest: best of all, those that the pod is meant for. Empty if
/// there is no obstacle.
std::string nearest_cause(const std::vector<RefusedNodes>& obstacles);

/// A reason of kube-scheduler's without its leading "node(s) ".
std::string_view predicate_of(std::string_view reason);

}  // namespace berth
