#pragma once

#include "engine/plugin.h"

namespace berth::plugins {

/// The PodGroup that the pod belongs to, if the scheduler honours gangs and the group exists.
inline const PodGroups::Entry* group_of(const Cycle& cycle, const PodShape& pod) {
  const PodGroups::Entry* entry =
      cycle.has_gangs && !pod.group.empty() ? cycle.cluster.groups().find(pod.group) : nullptr;
  return entry != nullptr && entry->group ? entry : nullptr;
}

/// The same for a placed pod whose gang would be of no use without enough of its members. One that is below its
/// minMember already, as when some members have finished, has nothing more to lose.
inline const PodGroups::Entry* running_gang_of(const Cycle& cycle, const Resident& pod) {
  const PodGroups::Entry* entry = group_of(cycle, *pod.shape);
  const bool is_running = entry != nullptr && entry->group.value().min_members > 1 && entry->spare() >= 0 &&
                          entry->placed.contains(pod.pod);
  return is_running ? entry : nullptr;
}

/// Requires a placed pod.
inline const Resident& resident_of(const ClusterState& cluster, PodId pod) {
  return *std::ranges::find(cluster.residents(cluster.pod(pod).node.value()), pod, &Resident::pod);
}

}  // namespace berth::plugins
