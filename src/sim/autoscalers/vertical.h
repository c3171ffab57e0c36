#pragma once

#include "api/autoscaler.h"
#include "sim/autoscalers/usage_model.h"
#include "sim/kubelet/kubelets.h"

namespace berth::simulation {

/// A VerticalPodAutoscaler's view of one container: its recommender, and its updater's reasons.
class Vertical {
 public:
  /// `containers` is how many the pod runs.
  Vertical(api::Autoscaler scaler, const std::string& container, std::size_t containers);

  [[nodiscard]] const api::Autoscaler& scaler() const { return scaler_; }
  /// Call once a minute, with what each pod uses in thousandths.
  void observe(Second now, double cpu, double memory);
  /// Gives the container the requests that are recommended, as the admission webhook does.
  void amend(api::Container& container) const;
  /// Whether the updater would act on a pod of this age.
  [[nodiscard]] bool objects_to(const api::Container& container, Second age) const;

 private:
  api::Autoscaler scaler_;
  api::ContainerPolicy policy_;
  std::size_t containers_;
  sizing::UsageModel model_;
  std::array<std::optional<sizing::Estimate>, 2> estimates_;
};

}  // namespace berth::simulation
