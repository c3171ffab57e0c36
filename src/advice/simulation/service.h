#pragma once

#include <memory>

#include "advice/simulation/horizontal.h"
#include "advice/simulation/simulate.h"
#include "advice/simulation/stage.h"
#include "advice/simulation/vertical.h"

namespace berth::simulation {

/// A workload that is under load, with its controller and its autoscalers.
class Service final : public Stage::Keeper {
 public:
  static Result<std::unique_ptr<Service>> make(const OfflineCluster& offline, Stage& stage, const Demand& demand,
                                               std::span<const api::Autoscaler> autoscalers);

  Service(Stage& stage, const Demand& demand, api::Pod model, std::size_t container, const api::Workload* workload);

  /// Shares the load of the present among the pods that are ready, and lets the autoscalers react.
  void step();
  /// Adds the present tick to the outcome, as part of the step at this position, which has `ticks` of them.
  void record(std::size_t position, std::size_t ticks);
  WorkloadOutcome finish() && { return std::move(outcome_); }

  [[nodiscard]] Second startup() const override { return demand_.startup; }
  void count(PodId pod, bool is_ready) override;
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

  Result<> attach(const api::Autoscaler& scaler);
  [[nodiscard]] const api::Container* container_of(PodId pod) const;
  void add_to(Sums& sums, PodId pod, std::int64_t sign) const;
  [[nodiscard]] Observation observe(const api::ScalingMetric& metric, double served) const;
  void scale(std::int64_t replicas);
  PodId create(std::string name);
  void destroy(PodId pod);
  void update_vertically(double served);
  bool resize_in_place(PodId id);
  [[nodiscard]] Shared<api::PodSpec> amended(Shared<api::PodSpec> spec) const;

  Stage& stage_;
  ClusterState& cluster_;
  const Demand& demand_;
  const api::Workload* workload_;  ///< Null if the input has only its pods.
  api::Pod model_;
  std::string container_;
  std::vector<PodId> pods_;  ///< A StatefulSet's are in the order of their ordinals.
  Sums all_;
  Sums ready_;
  std::optional<Horizontal> horizontal_;
  std::optional<Vertical> vertical_;
  std::size_t serial_ = 0;
  double load_ = 0;
  double unserved_ = 0;
  WorkloadOutcome outcome_;
};

}  // namespace berth::simulation
