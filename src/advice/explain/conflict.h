#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scheduler/scheduler.h"

namespace berth {

/// One thing that a pod asks of its node.
struct PodConstraint {
  /// Up to `resource_claim` they say which nodes the pod is meant for. The later ones depend on the other pods.
  enum class Kind : std::uint8_t {
    taints,
    node_labels,
    annotation,
    volume,
    gpu_share,
    resource_claim,
    request,
    host_ports,
    repulsion,
    pod_term,
    spread,
    gang,
  };

  Kind kind;
  std::string words;
  std::string met_by;                 ///< Follows "a node", as in "labelled a=b". Empty where it would say nothing.
  std::string failed_by;              ///< Makes a sentence of "every node".
  std::optional<ReasonCode> example;  ///< Of the refusals that can add a name or a detail to that.
  std::string resource;               ///< Of a request.
  std::string topology_key;           ///< Of a spread or an affinity.
};

/// For an unplaced pod that fits nowhere: the fewest of its own constraints that no node meets together. Each subset is
/// put to the scheduler as a pod that has no other constraint. Empty if even a pod with none would not fit. Past some
/// thousands of subsets the answer is one from which nothing can be dropped, and may not be the smallest.
std::vector<PodConstraint> find_conflict(ClusterState& cluster, Scheduler& scheduler, PodId pod);

/// "required anti-affinity to app=web by kubernetes.io/hostname".
std::string describe(const api::PodTerm& term);
std::string describe(const api::SpreadConstraint& constraint);

}  // namespace berth
