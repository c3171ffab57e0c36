#pragma once

#include "advice/cost/movable_pods.h"

/// Room that is kept for the pods of a node or a zone that fails, with no help from an autoscaler.
namespace berth::cost {

/// The pods that would find no node in some outage, by their workloads. The cluster is left as it was.
std::map<WorkloadName, std::size_t> stranded_by_outages(SimulatedCluster& cluster, Headroom headroom);
/// The sum of those.
std::size_t count_stranded(SimulatedCluster& cluster, Headroom headroom);

/// Adds nodes of these offers for as long as that helps some pod through an outage.
void add_headroom(SimulatedCluster& cluster, Headroom headroom, const scaling::OfferSet& offers);

}  // namespace berth::cost
