#pragma once

#include <algorithm>
#include <map>

#include "api/manifest.h"
#include "sim/workload_name.h"

/// What a HorizontalPodAutoscaler does at once, whatever its metrics say.
namespace berth {

/// By their targets. Valid while the input is.
using HorizontalAutoscalers = std::map<WorkloadName, const api::Autoscaler*>;

inline HorizontalAutoscalers horizontal_autoscalers(const api::Input& input) {
  HorizontalAutoscalers all;
  for (const api::Autoscaler& scaler : input.autoscalers) {
    if (!scaler.is_vertical && !scaler.meta.terminating) {
      all[target_of(scaler)] = &scaler;
    }
  }
  return all;
}

/// Unless it is KEDA's, it leaves alone a workload that has been scaled to zero.
inline std::int64_t within_bounds(const api::Autoscaler& scaler, std::int64_t replicas) {
  return replicas == 0 && !scaler.wakes_from_zero
             ? 0
             : std::min<std::int64_t>(std::max<std::int64_t>(replicas, scaler.min_replicas), scaler.max_replicas);
}

}  // namespace berth
