#pragma once

#include "advice/cost/movable_pods.h"

namespace berth::cost {

/// A Problem, and what its classes stand for.
struct Translation {
  /// It has one or the other.
  struct Source {
    std::optional<scaling::OfferId> offer;
    std::vector<NodeId> nodes;
  };

  Problem problem;
  std::vector<std::vector<PodId>> pods;  ///< By pod class.
  std::set<PodId> anchored;
  std::vector<Source> sources;  ///< By node class.
};

/// Offers that another beats in price and in every resource are left out.
Translation translate(SimulatedCluster& cluster, const SearchScope& scope);

}  // namespace berth::cost
