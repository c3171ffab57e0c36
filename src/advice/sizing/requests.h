#pragma once

#include <span>

#include "advice/sizing/history.h"
#include "api/autoscaler.h"

namespace berth::sizing {

struct ContainerAdvice {
  api::Container before;
  api::Container after;
  std::array<std::optional<Estimate>, 2> estimates;  ///< By estimated_resources, as is the next.
  std::array<std::vector<std::string>, 2> reasons;   ///< Sentences on why `after` is not simply the estimate.
  double days = 0;
};

struct WorkloadAdvice {
  WorkloadName workload;
  std::vector<ContainerAdvice> containers;
  std::vector<PodId> pods;
  std::shared_ptr<const api::Part> part;  ///< Null unless it is of a custom resource.

  [[nodiscard]] bool has_changes() const {
    return std::ranges::any_of(containers, [](const ContainerAdvice& one) { return one.before != one.after; });
  }
};

struct Evidence {
  const SimulatedCluster& simulated;
  const History& history;
  std::span<const api::Autoscaler> autoscalers;
};

/// Turns the estimates for a workload's containers into requests and limits that are safe to set, and that the
/// namespace's LimitRanges accept. `written` is its template's. Containers that have no usage are left out.
std::vector<ContainerAdvice> advise_requests(const WorkloadName& workload, const api::Containers& written,
                                             const Evidence& evidence);

}  // namespace berth::sizing
