#pragma once

#include "scheduler/scheduler.h"
#include "sim/kueue/flavors.h"

namespace berth::kueue {

/// Kueue's topology-aware scheduling: the node label and value to which it would tie each pod that has a flavor with a
/// topology. The error says for which pods there is no room. It is asked with the pods released, and changes nothing.
Result<std::map<PodId, api::Labels::Entry>> assign_topology(Scheduler& scheduler, const QuotaTree& tree,
                                                            std::span<const PodSet> pod_sets,
                                                            const Assignment& assignment);

/// Whether some flavor of it has a topology.
bool needs_topology(const Assignment& assignment);

}  // namespace berth::kueue
