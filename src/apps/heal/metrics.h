#pragma once

#include <cstddef>
#include <cstdint>

#include "base/interface.h"

namespace berth {

/// Where a Healer reports what it does. Any thread may call it.
class HealingMetrics : public Interface {
 public:
  enum class Count : std::uint8_t {
    event_written,
    event_dropped,
    node_isolated,
    node_released,
    isolation_refused,
    pod_drained
  };

  struct Drains {
    std::size_t nodes = 0;
    std::size_t blocked_pods = 0;
    std::size_t stuck_pods = 0;
  };

  virtual void record_healing(Count what) = 0;
  virtual void record_drains(Drains drains) = 0;
};

}  // namespace berth
