#pragma once

#include <map>

#include "daemon/metrics.h"

namespace berth {

/// Judges the bindings that another scheduler makes. They arrive out of the order in which they were decided, so one
/// that looks wrong is judged again as the others come in, and is refused only if it never looks right.
class Shadow {
 public:
  Shadow(ClusterState& cluster, Scheduler& scheduler, Metrics& metrics, std::chrono::milliseconds settling_time)
      : cluster_(cluster), scheduler_(scheduler), metrics_(metrics), settling_time_(settling_time) {}

  /// Call before the pod is put on that node.
  void judge(PodId pod, const std::string& node, Instant now);
  /// Call before a pod leaves the state.
  void forget(PodId pod) { suspects_.erase(pod); }
  /// Call after each batch of news.
  void advance(Instant now);

 private:
  [[nodiscard]] std::string why_refused(PodId pod, NodeId node);

  ClusterState& cluster_;
  Scheduler& scheduler_;
  Metrics& metrics_;
  std::chrono::milliseconds settling_time_;
  std::map<PodId, Instant> suspects_;  ///< With the end of their settling time.
  Instant next_review_;
};

}  // namespace berth
