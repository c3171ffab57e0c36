#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "apps/heal/metrics.h"
#include "serve/queued_pod_info.h"
#include "serve/telemetry/cluster_metrics.h"

namespace berth {

/// The daemon's Prometheus metrics. Any thread may call render(), count() and record_drains(); the rest belongs to the
/// thread that owns the state.
class Metrics final : public HealingMetrics {
 public:
  /// Things that happen, each of which is one series of a counter.
  enum class Count : std::uint8_t {
    event_written,
    event_dropped,
    span_sent,
    span_dropped,
    reload_taken,
    reload_refused,
    shadow_same,
    shadow_bettered,
    shadow_settled,
    shadow_refused,
    node_isolated,
    node_released,
    isolation_refused,
    pod_drained,
    peer_proposed,  ///< This and the next three are in the order of a proposal's stages.
    peer_accepted,
    peer_refused,
    peer_retracted,
  };

  /// One attempt, as far as the scheduler takes it.
  struct Decided {
    std::string_view profile;
    QueuedPodInfo queued_info;
    bool is_placed = false;
    std::size_t victims = 0;
  };

  explicit Metrics(const std::string& lease_name);
  ~Metrics() override;

  void count(Count what, std::size_t times = 1);
  void record_healing(HealingMetrics::Count what) override;
  void record_drains(Drains drains) override;

  /// Call when there is a new queue, whose counts start from nothing.
  void begin_session();
  void record_decision(const Decided& attempt, Instant now);
  void record_binding(std::string_view profile, const QueuedPodInfo& queued_info, bool is_bound, Instant now);
  /// From a pod's creation until it runs.
  void record_start(Seconds duration);
  /// A Job's `duration` is missing while it runs.
  void record_job(const std::string& namespace_name, const std::string& cron_job, std::int64_t retries,
                  std::optional<Seconds> duration);
  /// Time spent in adding a pod to the state and its indexes, or removing one.
  void record_indexing(Seconds duration);
  void record_state(const SchedulingQueue& queue, bool is_leading);
  void record_census(ClusterMetrics census);

  [[nodiscard]] std::string render() const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace berth
