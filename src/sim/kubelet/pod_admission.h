#pragma once

#include <functional>
#include <optional>
#include <string>

#include "state/cluster_state.h"

/// Why a pod that has a node may still not run.
namespace berth {

struct StartFailure {
  std::string reason;  ///< As the pod's status or event would have it, such as "OutOfcpu".
  std::string message;
};

/// Why the kubelet rejects a pod that has just come to its node. One that names its node has passed no scheduler.
std::optional<StartFailure> kubelet_rejection(const ClusterState& cluster, PodId pod);

/// Fails if a disk that only one node can attach is in use on another. A pod that `is_waiting` holds none.
std::optional<StartFailure> attach_failure(const ClusterState& cluster, PodId pod,
                                           const std::function<bool(PodId)>& is_waiting);

/// Either of those, where no other pod waits for a disk.
inline std::optional<StartFailure> start_failure(const ClusterState& cluster, PodId pod) {
  return kubelet_rejection(cluster, pod).or_else([&] {
    return attach_failure(cluster, pod, [](PodId) { return false; });
  });
}

}  // namespace berth
