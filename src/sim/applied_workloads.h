#pragma once

#include "api/manifest.h"
#include "sim/simulated_cluster.h"

namespace berth {

/// Admits a pod that the manifest is or makes. Errors and warnings point into the manifest.
Result<> admit(const Admission& admission, api::Pod& pod, const api::Manifest& manifest,
               std::vector<std::string>& warnings);

/// Starts a controller for each workload that is being applied, and has it make its first pods. Requires that all the
/// input has been stored.
Result<> start_controllers(SimulatedCluster& cluster, api::Input& input);

}  // namespace berth
