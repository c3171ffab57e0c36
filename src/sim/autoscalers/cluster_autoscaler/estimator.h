#pragma once

#include <span>

#include "sim/autoscalers/fleet/fleet.h"

namespace berth::cluster_autoscaler {

/// How one of several pools is chosen.
enum class Expander : std::uint8_t { least_waste, price };

/// The nodes to ask these pools for, so that the pods are placed. The scheduler says which offers suit each pod, and
/// nodes are then filled on paper, one at a time. The cluster is left as it was.
std::vector<scaling::Launch> estimate(SimulatedCluster& cluster, std::span<const std::size_t> pools,
                                      std::span<const PodId> pods, Expander expander);

}  // namespace berth::cluster_autoscaler
