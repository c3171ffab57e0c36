#pragma once

#include <string>
#include <vector>

#include "sim/simulated_cluster.h"

namespace berth::upgrade {

struct RemovedApi {
  std::string place;   ///< "file:line".
  std::string object;  ///< "Deployment web".
  std::string api_version;
  std::string reason;
};

struct SkewedKubelet {
  std::string node;
  api::KubeVersion version;
};

/// Where a new pod of a workload would go. Each list holds the nodes among which only the seed chooses.
struct PlacementChange {
  WorkloadName workload;
  std::vector<std::string> before;
  std::vector<std::string> after;
  std::string refusal;  ///< The scheduler's message, where `after` is empty.
};

/// What another version of Kubernetes changes.
struct VersionChange {
  api::KubeVersion target;
  std::vector<api::KubeVersion> steps;  ///< See KubeVersion::steps_to().
  std::vector<RemovedApi> removed_apis;
  std::vector<SkewedKubelet> skewed_kubelets;
  std::vector<std::string> refused_settings;  ///< Of the scheduler's configuration and gates.
  std::vector<PlacementChange> placements;

  /// Pods that only go elsewhere are no harm.
  [[nodiscard]] bool is_harmless() const;
};

std::vector<SkewedKubelet> find_skewed_kubelets(const ClusterState& cluster, api::KubeVersion api_server);

/// Asks two clusters, assembled from one input and not yet planned, about one pod of each workload. Changes neither.
std::vector<PlacementChange> compare_placements(SimulatedCluster& before, SimulatedCluster& after);

}  // namespace berth::upgrade
