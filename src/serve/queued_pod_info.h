#pragma once

#include <array>
#include <chrono>
#include <numeric>

#include "api/timeline.h"
#include "scheduler/scheduler.h"
#include "scheduler/scheduling_queue.h"

namespace berth {

using Seconds = std::chrono::duration<double>;

/// By Phase. Zero for one that did not run.
using PhaseTimes = std::array<Instant::duration, 4>;

/// When things happened to a pod, up to its latest attempt.
struct QueuedPodInfo {
  std::uint32_t attempts = 0;
  Instant first_tried;
  Instant active;  ///< Since when it had waited for the latest.
  Instant tried;
  PhaseTimes phases{};
  std::optional<Instant> seen_bound;

  /// By api::scheduling_legs, for a pod that was bound at `bound`. They follow each other without a gap.
  [[nodiscard]] std::array<Seconds, api::scheduling_legs.size()> legs(Instant bound) const {
    const Instant::duration deciding = std::accumulate(phases.begin(), phases.end(), Instant::duration());
    const Instant::duration filtering = phases[index(Phase::filter)];
    return {active - std::min(first_tried, active), tried - active, filtering, deciding - filtering,
            bound - tried - deciding};
  }
};

}  // namespace berth
