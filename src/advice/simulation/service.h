#pragma once

#include <memory>

#include "advice/simulation/simulate.h"
#include "advice/simulation/timed_simulation.h"
#include "sim/autoscalers/horizontal.h"
#include "sim/autoscalers/vertical.h"

namespace berth::simulation {

/// A workload that is under load, with its controller and its autoscalers.
class Service final : public TimedSimulation::WorkloadObserver {
 public:
  static Result<std::unique_ptr<Service>> make(const SimulatedCluster& simulated, TimedSimulation& stage,
                                               const Demand& demand, std::span<const api::Autoscaler> autoscalers);

  Service(TimedSimulation& stage, const Demand& demand, api::Pod model, std::size_t container);

  /// Shares the load of the present among the pods that are ready, and lets the autoscalers react.
  void step();
  /// Adds the present tick to the outcome, as part of the step at this position, which has `ticks` of them.
  void record(std::size_t position, std::size_t ticks);
  WorkloadOutcome finish() && { return std::move(outcome_); }

  void recount(PodId pod, bool exists) override;
  void note_replacement(PodId pod) override;
  void note_wait(Second length) override;
  void note_eviction() override { ++outcome_.evictions; }

 private:
  /// Some of its pods, and what they request in thousandths.
  struct Sums {
    struct Requests {
      Wide total = 0;
      std::int64_t missing = 0;  ///< Containers that state none.
    };

    std::int64_t pods = 0;
    std::array<Requests, 2> of_pods;  ///< By estimated_resources.
    std::array<Requests, 2> of_container;
  };

  /// A pod as it is in the sums.
  struct Counted {
    Shared<api::Containers> containers;
    bool is_ready = false;
  };

  Result<> attach(const api::Autoscaler& scaler);
  [[nodiscard]] const api::Container* container_of(PodId pod) const;
  void add_to(Sums& sums, const api::Containers& containers, std::int64_t sign) const;
  [[nodiscard]] Observation observe(const api::ScalingMetric& metric, double served) const;
  void amend_model();
  void update_vertically(double served);
  bool resize_in_place(PodId id);
  [[nodiscard]] Shared<api::PodSpec> amended(Shared<api::PodSpec> spec) const;

  TimedSimulation& stage_;
  ClusterState& cluster_;
  const Demand& demand_;
  api::Pod model_;
  std::string container_;
  std::map<PodId, Counted> pods_;
  Sums all_;
  Sums ready_;
  std::optional<Horizontal> horizontal_;
  std::optional<Vertical> vertical_;
  Controller& controller_;
  double load_ = 0;
  double unserved_ = 0;
  WorkloadOutcome outcome_;
};

}  // namespace berth::simulation
