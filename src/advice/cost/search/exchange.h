#pragma once

#include "advice/cost/search/packing.h"
#include "advice/cost/search/relaxation.h"

namespace berth::cost {

/// Makes a fleet cheaper by giving up a few nodes at a time for others, and repacking. It stops at the guide's bound,
/// or after about `steps` steps, so that the same input always gives the same fleet.
Packing improve(const Problem& problem, const Relaxation& guide, Packing fleet, std::size_t steps, std::uint64_t seed);

}  // namespace berth::cost
