#pragma once

#include "sim/simulated_cluster.h"

/// What the autoscalers could add for a pod, by its node rules and its tolerations.
namespace berth::lint {

/// How many more domains of this label, up to `most`, than `nodes` have.
std::size_t more_domains(const SimulatedCluster& cluster, const api::PodSpec& pod, const std::string& key,
                         const NodeSet& nodes, std::size_t most);

}  // namespace berth::lint
