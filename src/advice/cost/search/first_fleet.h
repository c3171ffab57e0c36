#pragma once

#include "advice/cost/search/packing.h"
#include "advice/cost/search/relaxation.h"

namespace berth::cost {

struct FirstFleet {
  Packing nodes;
  std::vector<std::size_t> homeless;  ///< The pod classes of which some pods have found no node.
};

/// Buys one node after another, each the one whose pods are worth most for its cost.
FirstFleet first_fleet(const Problem& problem, const Relaxation& guide);

}  // namespace berth::cost
