#pragma once

#include <nlohmann/json_fwd.hpp>

#include "apps/agent/kubelet.h"

namespace berth::agent {

/// The `attributes` and `zones` of a NodeResourceTopology. A zone lists only what the kubelet ties to NUMA nodes.
/// What the `ended` pods were given counts as free.
nlohmann::json report_zones(const Machine& machine, const Kubelet& kubelet, const std::set<std::string>& ended);

}  // namespace berth::agent
