#pragma once

#include <set>
#include <string>

#include "scheduler/scheduler.h"

namespace berth {

/// Tells a pod that is left to a scheduler of which berth has no profile from one whose schedulerName is a mistake.
class OtherSchedulers {
 public:
  explicit OtherSchedulers(const Scheduler& scheduler) : scheduler_(scheduler) {}

  /// For a pod of the present state.
  void observe(const api::Pod& pod) { in_use_.insert(pod.spec->handling->scheduler_name); }
  /// Whether no profile serves it, and there is some sign of a scheduler that would. A pod that needs what berth
  /// does not know is left to a scheduler that does.
  [[nodiscard]] bool serve(const api::Pod& pod) const;
  /// Says so where a profile stands in for a scheduler that has queues of its own.
  void report_assumptions(std::set<std::string>& assumptions) const;

 private:
  const Scheduler& scheduler_;
  std::set<std::string> in_use_;
};

}  // namespace berth
