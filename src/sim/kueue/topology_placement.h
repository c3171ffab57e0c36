#pragma once

#include "scheduler/scheduler.h"
#include "sim/kueue/flavors.h"

namespace berth::kueue {

/// Node labels that a pod is to select.
struct Tie {
  api::Labels domain;      ///< The one that its pod set requires. A successor must keep to it.
  api::Labels::Entry pin;  ///< Of the lowest level.
};
using Ties = std::map<PodId, Tie>;

/// Kueue's topology-aware scheduling: where it would tie each pod that has a flavor with a
/// topology. The error says for which pods there is no room. It is asked with the pods released, and changes nothing.
Result<Ties> assign_topology(Scheduler& scheduler, const QuotaTree& tree, std::span<const PodSet> pod_sets,
                             const Assignment& assignment);

void apply_tie(const Tie& tie, api::PodSpec& pod);

/// Whether some flavor of it has a topology.
bool needs_topology(const Assignment& assignment);

}  // namespace berth::kueue
