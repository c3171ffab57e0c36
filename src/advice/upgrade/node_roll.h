#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "advice/upgrade/blockers.h"

namespace berth::upgrade {

/// How a managed node pool replaces its nodes. Requires that `surge` or `max_unavailable` is above zero.
struct Strategy {
  NodeSet nodes;
  std::size_t surge = 1;
  std::size_t max_unavailable = 0;
};

/// Nodes of one zone that are cordoned and drained together.
struct Step {
  std::vector<std::string> nodes;
  std::string zone;
  std::size_t surge = 0;  ///< How many of their replacements join first.
  std::size_t evicted = 0;
};

/// A workload that has no ready replica for a while.
struct Downtime {
  std::size_t replicas = 0;        ///< That were ready before it first happened.
  std::vector<std::size_t> steps;  ///< Counted from one.
};

struct Roll {
  std::vector<Step> steps;
  std::size_t nodes_before = 0;
  std::size_t peak_nodes = 0;
  std::vector<Blocker> blockers;  ///< One of each kind and subject, in the order met.
  std::map<WorkloadName, Downtime> downtimes;
  /// The budgets that only slow a drain down, each with the pods that wait for an earlier one's replacement.
  std::map<std::string, std::vector<std::string>> waits;
};

/// Replaces the nodes of a cluster that has been planned, for good. It goes on past each blocker as a managed pool does
/// when its patience ends, by deleting the pod, so that one run finds them all.
Roll roll_nodes(SimulatedCluster& cluster, const Strategy& strategy,
                const std::function<void(std::size_t done, std::size_t total)>& progress);

}  // namespace berth::upgrade
