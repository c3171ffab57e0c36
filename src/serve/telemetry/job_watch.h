#pragma once

#include "api/objects.h"
#include "base/string_map.h"
#include "serve/telemetry/metrics.h"

namespace berth {

/// Turns the statuses of CronJobs' Jobs into metrics. Each failure and each end counts once, however often a Job is
/// listed, and none counts that came before the watch began.
class JobWatch {
 public:
  JobWatch(Metrics& metrics, api::Time began) : metrics_(metrics), began_(began) {}

  /// Only the leader counts, so that a sum over the replicas is right.
  void take(const api::Workload& job, bool exists, bool is_leading);

 private:
  Metrics& metrics_;
  api::Time began_;
  StringMap<api::JobRun> seen_;  ///< By uid.
};

}  // namespace berth
