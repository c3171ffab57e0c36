#pragma once

#include <deque>
#include <optional>
#include <span>

#include "api/autoscaler.h"
#include "sim/kubelet/kubelets.h"

namespace berth::simulation {

/// One metric over a workload's pods. All that are ready have the same value.
struct Observation {
  std::int64_t value = 0;  ///< In thousandths, as are the requests.
  std::int64_t ready = 0;
  std::int64_t unready = 0;
  Wide ready_requests = 0;
  Wide unready_requests = 0;
  bool lacks_requests = false;  ///< Some container has none, so there is no utilization.
};

/// The arithmetic of the HorizontalPodAutoscaler controller, with its memory of one autoscaler.
class Horizontal {
 public:
  explicit Horizontal(api::Autoscaler scaler) : scaler_(std::move(scaler)) {}

  [[nodiscard]] const api::Autoscaler& scaler() const { return scaler_; }
  /// The replicas that there should be. `observations` is by the autoscaler's metrics.
  std::int64_t decide(Second now, std::int64_t current, std::span<const Observation> observations);

 private:
  struct Entry {
    Second at;
    std::int64_t replicas;
  };

  [[nodiscard]] std::optional<std::int64_t> propose(const api::ScalingMetric& metric, const Observation& seen,
                                                    std::int64_t current) const;
  std::int64_t stabilise(Second now, std::int64_t current, std::int64_t wanted);
  /// The furthest that the policies of one direction let it go from `current`. `direction` is 1 or -1.
  [[nodiscard]] std::int64_t reach(Second now, std::int64_t current, const api::ScalingRules& rules,
                                   std::int64_t direction) const;

  api::Autoscaler scaler_;
  bool has_begun_ = false;
  std::deque<Entry> recommendations_;
  std::deque<Entry> changes_;  ///< Negative for replicas that were removed.
};

}  // namespace berth::simulation
