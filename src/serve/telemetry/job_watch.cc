#include "serve/telemetry/job_watch.h"

#include <algorithm>

namespace berth {

void JobWatch::take(const api::Workload& job, bool exists, bool is_leading) {
  if (job.meta.owner->kind != api::WorkloadKind::cron_job) {
    return;
  }
  const api::JobRun& run = job.run;
  const api::JobRun before = exchange_entry(seen_, job.meta.uid, exists ? std::optional(run) : std::nullopt)
                                 .value_or(job.meta.created < began_ ? run : api::JobRun());
  const bool has_ended = run.ended != api::not_yet && before.ended == api::not_yet && run.started != api::not_yet;
  if (is_leading) {
    metrics_.record_job(
        job.meta.namespace_name, job.meta.owner->name, std::max(0, run.failed_pods - before.failed_pods),
        has_ended ? std::optional(Seconds(std::max<api::Time>(0, run.ended - run.started))) : std::nullopt);
  }
}

}  // namespace berth
