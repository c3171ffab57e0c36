#pragma once

#include "framework/plugin.h"

namespace berth::plugins {

/// The PodGroup that the pod belongs to, if the scheduler honours gangs and the group exists.
inline const PodGroupStatus* group_of(const CycleState& cycle, const PodShape& pod) {
  return cycle.groups != nullptr && !pod.group.empty() ? cycle.groups->group_of(pod) : nullptr;
}

/// The same for a placed pod whose gang would be of no use without enough of its members. One that is below its
/// minMember already, as when some members have finished, has nothing more to lose.
inline const PodGroupStatus* running_gang_of(const CycleState& cycle, const PodInfo& pod) {
  const PodGroupStatus* entry = group_of(cycle, *pod.shape);
  const bool is_running =
      entry != nullptr && entry->min_members > 1 && entry->spare() >= 0 && entry->placed.contains(pod.pod);
  return is_running ? entry : nullptr;
}

/// Requires a placed pod.
inline const PodInfo& pod_info_of(const ClusterState& cluster, PodId pod) {
  return *std::ranges::find(cluster.pod_infos(cluster.pod(pod).node.value()), pod, &PodInfo::pod);
}

}  // namespace berth::plugins
