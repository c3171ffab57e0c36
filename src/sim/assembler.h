#pragma once

#include <functional>

#include "api/manifest.h"
#include "sim/simulated_cluster.h"

namespace berth {

struct Assembly {
  bool needs_nodes = true;  ///< Not for a cluster that is to be given its nodes later.
  /// It may change the nodes and the pods, before any workload sees them.
  std::function<Result<>()> before_controllers;
};

/// Takes in the present state, then applies the rest, and has the workloads make their first pods.
/// The manifests are used up; warnings are added to the input's. Call once for a cluster.
Result<> assemble(SimulatedCluster& cluster, api::Input& input, const Assembly& assembly = {});

}  // namespace berth
