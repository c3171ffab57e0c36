#pragma once

#include "advice/cost/bill.h"
#include "advice/cost/movable_pods.h"

namespace berth::cost {

/// The cheapest nodes that were found for the pods that have one. The scheduler's filters have passed each pod there.
struct CheapestFleet {
  struct Node {
    scaling::NodeSummary summary;
    bool is_new = false;
    std::vector<std::string> pods;  ///< But for those of DaemonSets.
  };

  std::vector<Node> nodes;
  Amount total;
  /// No fleet from these pools costs less, if the `anchored` pods stay where they are. With no prices, it is a size.
  double bound = 0;
  std::vector<std::string> anchored;
  std::map<WorkloadName, std::size_t> stranded;  ///< In the outage that it keeps headroom for, in spite of that.
};

/// The offers that a fleet may be chosen from.
scaling::OfferSet offers_to_choose_from(const SimulatedCluster& cluster);
/// Those that a fleet may do without: not the control plane's, and not those that lack a price where others have one.
std::vector<NodeId> nodes_to_choose_from(const SimulatedCluster& cluster);

/// The cluster is left as it was.
CheapestFleet find_cheapest(SimulatedCluster& cluster, Headroom headroom);

}  // namespace berth::cost
