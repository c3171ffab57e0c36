#pragma once

#include "advice/cost/movable_pods.h"

namespace berth::cost {

/// Nodes for the pods of a scope, on paper.
struct Layout {
  struct Node {
    std::optional<NodeId> kept;  ///< Otherwise it is a new one, of the offer.
    scaling::Offer offer;
    std::vector<PodId> pods;
  };

  std::vector<Node> nodes;
  std::vector<PodId> homeless;  ///< The pods of each class that it has not found room for.
  std::set<PodId> anchored;     ///< They stay on their nodes, which are kept.
  double bound = 0;             ///< No nodes for these pods cost less.
};

/// The search takes about this many steps, and more for each pod.
Layout find_layout(SimulatedCluster& cluster, const SearchScope& scope, std::size_t steps);

/// Gives the cluster the layout's nodes in place of the scope's, and puts each pod on its own if the scheduler's
/// filters pass it there, or else wherever the scheduler likes. Returns the pods that are left with no node.
std::vector<PodId> carry_out(SimulatedCluster& cluster, const SearchScope& scope, const Layout& layout);

}  // namespace berth::cost
