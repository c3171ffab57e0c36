#pragma once

#include "framework/status_writes.h"
#include "plugins/coscheduling/pod_groups.h"

namespace berth::plugins {

/// What the group's status should say, in its own project's terms. Nothing where there is nothing to write. Volcano's
/// is left alone: its phase is how Volcano's own queues let a job through.
std::optional<StatusWrite> status_of(const ClusterState& cluster, const api::PodGroup& group,
                                     const PodGroupStatus& members);

}  // namespace berth::plugins
