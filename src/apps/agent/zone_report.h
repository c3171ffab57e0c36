#pragma once

#include <chrono>
#include <nlohmann/json_fwd.hpp>

#include "apps/agent/zone_usage.h"

namespace berth::agent {

/// The `attributes` and `zones` of a NodeResourceTopology. A zone lists only what the kubelet ties to NUMA nodes.
nlohmann::json report_zones(const NodeFacts& facts);

/// Adds the attributes that say when the report was made, and from when on it is not to be believed.
nlohmann::json with_lifetime(nlohmann::json report, std::chrono::duration<double> lifetime);

}  // namespace berth::agent
