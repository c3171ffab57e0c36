#pragma once

#include <string>
#include <vector>

#include "sim/kubelet/pod_admission.h"
#include "sim/workload_name.h"

namespace berth {

/// Pods that a workload wants, and does not get.
struct UncreatedPods {
  WorkloadName workload;
  std::size_t count = 0;
  std::string refusal;  ///< The API server's. Empty where the controller waits for other pods.
};

/// A pod that has a node, and does not run on it.
struct FailedPod {
  WorkloadName workload;
  std::string pod;
  std::string node;
  StartFailure failure;
};

/// The pods that are missing for other reasons than the scheduler's.
struct Shortfalls {
  std::vector<UncreatedPods> not_created;
  std::vector<FailedPod> not_running;

  [[nodiscard]] bool empty() const { return not_created.empty() && not_running.empty(); }
  [[nodiscard]] Shortfalls of(const WorkloadName& workload) const {
    Shortfalls own = *this;
    const auto is_anothers = [&](const auto& one) { return !workload.covers(one.workload); };
    std::erase_if(own.not_created, is_anothers);
    std::erase_if(own.not_running, is_anothers);
    return own;
  }
  [[nodiscard]] std::size_t pods_not_created() const {
    std::size_t count = 0;
    for (const UncreatedPods& pods : not_created) {
      count += pods.count;
    }
    return count;
  }
};

}  // namespace berth
