#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <utility>

#include "framework/plugin.h"

namespace berth {

/// The pods that are ready to be tried. Each flow has its own in rank order, and the flows of the highest priority
/// take turns in proportion to their weights, by self-clocked fair queueing: a flow is due again 1/weight after the
/// last turn that anyone had. So none saves up turns while it is idle, and none waits for ever.
class FairQueue {
 public:
  /// Without a policy, there is one flow.
  explicit FairQueue(FairSharePolicy* policy) : policy_(policy) {}

  /// Returns what erase() needs.
  Flow insert(PodId pod, const Rank& rank);
  void erase(PodId pod, const Rank& rank, Flow flow);
  /// Requires that there is one.
  PodId pop();

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::vector<PodId> pods() const;

 private:
  struct Line {
    double due = 0;
    std::set<std::pair<Rank, PodId>> pods;
  };

  /// One priority.
  struct Band {
    double clock = 0;
    std::map<Flow, Line> lines;
    std::set<std::pair<double, Flow>> order;
  };

  FairSharePolicy* policy_;
  std::map<Rank::value_type, Band> bands_;
  std::size_t size_ = 0;
};

}  // namespace berth
