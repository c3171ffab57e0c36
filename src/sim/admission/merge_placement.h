#pragma once

#include <span>

#include "plugins/trust/policy.h"

namespace berth {

/// Adds all of each placement but its class. The pod's own rules still hold, except where the two set one value; there
/// the last placement's stands.
Result<> merge_placements(std::span<const api::Placement* const> placements, api::Pod& pod,
                          std::vector<std::string>& warnings);

}  // namespace berth
