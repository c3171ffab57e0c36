#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/scheduler.h"
#include "workloads/offline_cluster.h"

namespace berth {

struct PodExplanation {
  PodId pod{};
  std::string bound_to;  ///< The node of a pod that has one. The explanation is then of placing it afresh.
  Explanation explanation;
};

/// The pod that a user means by "name", "pod/name" or "namespace/name". The error offers the nearest one there is.
Result<PodId> find_named_pod(const OfflineCluster& offline, std::string_view name, const std::string& namespace_name);

/// Judges one pod against the cluster as it stands, and leaves the cluster as it was.
PodExplanation explain_pod(ClusterState& cluster, Scheduler& scheduler, PodId pod);

/// One reason, with the nodes that were refused for it grouped by what exactly decided, nearest miss first.
struct Cause {
  struct Variant {
    std::string detail;
    std::int64_t miss = 0;
    std::vector<NodeId> nodes;
  };

  std::string reason;
  std::size_t nodes = 0;
  std::vector<Variant> variants;
};

enum class Refusals : std::uint8_t { first, all };

/// The most widespread first.
std::vector<Cause> causes_of(const Explanation& explanation, Refusals which);

}  // namespace berth
