#pragma once

#include <map>

#include "serve/coordinator.h"
#include "serve/telemetry/metrics.h"

namespace berth {

/// Stands in for a Coordinator in a replica that decides nothing, and judges the bindings that another scheduler makes.
/// They arrive out of the order in which they were decided, so one that looks wrong is judged again as the others come
/// in, and is refused only if it never looks right.
class Shadow final : public Coordinator {
 public:
  Shadow(LiveParts parts, Metrics& metrics, std::chrono::milliseconds settling_time)
      : cluster_(parts.cluster),
        scheduler_(parts.scheduler),
        now_(parts.now),
        metrics_(metrics),
        settling_time_(settling_time) {}

  Shadow(const Shadow&) = delete;
  Shadow& operator=(const Shadow&) = delete;
  ~Shadow() override { log_summary(); }

  [[nodiscard]] bool owns(PodId /*pod*/) const override { return false; }
  std::optional<Decisions> decide(PodId /*pod*/) override { return std::nullopt; }
  void pod_bound(PodId pod, const std::string& node) override;
  void pod_removed(PodId pod) override { suspects_.erase(pod); }
  void advance() override;

 private:
  void count(Metrics::Count verdict);
  void log_summary();
  [[nodiscard]] std::string why_refused(PodId pod, NodeId node);

  ClusterState& cluster_;
  Scheduler& scheduler_;
  const Instant& now_;
  Metrics& metrics_;
  std::chrono::milliseconds settling_time_;
  std::map<PodId, Instant> suspects_;  ///< With the end of their settling time.
  Instant next_review_;
  std::map<Metrics::Count, std::size_t> verdicts_;
  bool has_news_ = false;
  Instant next_summary_;
};

}  // namespace berth
