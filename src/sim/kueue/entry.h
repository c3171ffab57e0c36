#pragma once

#include <set>

#include "sim/kueue/objects.h"
#include "sim/workload_name.h"

namespace berth::kueue {

/// One of Kueue's Workloads: pods that are admitted together. It is from the input, or stands for pods that the
/// simulation has made, or both.
struct Entry {
  enum class State : std::uint8_t { waiting, parked, admitted, preempted };

  WorkloadName subject;  ///< As users know it.
  std::string local_queue;
  std::string cluster_queue;  ///< Empty if it cannot be told.
  std::int32_t priority = 0;
  api::Time created = api::not_yet;
  std::uint64_t serial = 0;  ///< In the order of the input.
  std::string flaw;          ///< Why it is never tried.

  std::set<PodId> pods;
  std::set<PodId> held;                 ///< Those of them that wait for it to be admitted.
  std::int64_t least_pods = 0;          ///< It is not tried until it has so many.
  bool awaits_successor = false;        ///< A pod has been displaced, so it outlives its last one.
  std::vector<PodSet> stored_pod_sets;  ///< These count while it has no held pod.

  State state = State::waiting;
  bool goes_first = false;            ///< It has preempted others, or runs already.
  Usage usage;                        ///< While it is admitted, and while it runs and asks for more.
  api::Time reserved = api::not_yet;  ///< Set only for one that the cluster has admitted.

  /// The lower is tried first.
  [[nodiscard]] auto turn() const { return std::tuple(!goes_first, -std::int64_t{priority}, created, serial); }
};

}  // namespace berth::kueue
