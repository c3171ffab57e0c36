#pragma once

#include <cstdint>
#include <vector>

#include "api/features.h"
#include "api/pod.h"
#include "state/resource_table.h"

namespace berth {

/// How much of one resource a pod stands for. kube-scheduler adds it up in three ways, which mostly agree.
struct Demand {
  ResourceId resource{};
  std::int64_t asked = 0;   ///< What must be free for the pod to fit.
  std::int64_t held = 0;    ///< What it takes up on its node, a resize included.
  std::int64_t scored = 0;  ///< What the allocation strategies add: padded, and blind to pod-level requests.
};

using Demands = std::vector<Demand>;

/// The first entry is the pod's own slot.
Demands demands_of(const api::Containers& containers, const api::Features& features, ResourceTable& resources);

/// All zeros if the pod has no such demand.
inline Demand demand_for(const Demands& demands, ResourceId resource) {
  for (const Demand& demand : demands) {
    if (demand.resource == resource) {
      return demand;
    }
  }
  return {.resource = resource};
}

}  // namespace berth
