#pragma once

#include "advice/fixes/fixes.h"
#include "advice/patches/json.h"

namespace berth::patches {

/// The fixes of a pod as `explain -o json` lists them, each with the shell command that makes it. One is left out if
/// the pod is of a custom resource that has no place for the change. `kubectl_flags` lead kubectl to the cluster.
Json describe_fixes(const SimulatedCluster& simulated, PodId pod, const std::vector<Fix>& fixes,
                    const std::vector<std::string>& kubectl_flags);

}  // namespace berth::patches
