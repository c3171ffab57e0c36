#include "daemon/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <map>

namespace berth {
namespace {

prometheus::Histogram::BucketBoundaries doubling(double first, std::size_t count) {
  prometheus::Histogram::BucketBoundaries bounds{first};
  while (bounds.size() < count) {
    bounds.push_back(2 * bounds.back());
  }
  return bounds;
}

}  // namespace

// Those that begin with scheduler_ have kube-scheduler's names, labels and buckets.
struct Metrics::Families {
  prometheus::Registry registry;
  prometheus::Histogram& algorithm =
      prometheus::BuildHistogram()
          .Name("scheduler_scheduling_algorithm_duration_seconds")
          .Help("Time to decide a pod: filtering, scoring, preemption, and assuming it on its node.")
          .Register(registry)
          .Add({}, doubling(0.001, 15));
  prometheus::Family<prometheus::Counter>& attempts = prometheus::BuildCounter()
                                                          .Name("scheduler_schedule_attempts_total")
                                                          .Help("Attempts to schedule a pod, by result.")
                                                          .Register(registry);
  prometheus::Family<prometheus::Gauge>& pending =
      prometheus::BuildGauge().Name("scheduler_pending_pods").Help("Pods that wait, by queue.").Register(registry);
  prometheus::Gauge& active = pending.Add({{"queue", "active"}});
  prometheus::Gauge& backing_off = pending.Add({{"queue", "backoff"}});
  prometheus::Gauge& parked = pending.Add({{"queue", "unschedulable"}});
  prometheus::Counter& pod_updates =
      prometheus::BuildCounter()
          .Name("berth_pod_update_seconds_total")
          .Help("Time spent taking changes to pods into the state, its counts and its indexes.")
          .Register(registry)
          .Add({});
  std::map<std::pair<std::string_view, bool>, prometheus::Counter*> attempts_by_outcome;
};

Metrics::Metrics() : families_(std::make_unique<Families>()) {}
Metrics::~Metrics() = default;

void Metrics::record_attempt(std::string_view profile, bool scheduled, Seconds duration) {
  families_->algorithm.Observe(duration.count());
  prometheus::Counter*& counter = families_->attempts_by_outcome[{profile, scheduled}];
  if (counter == nullptr) {
    counter = &families_->attempts.Add(
        {{"profile", std::string(profile)}, {"result", scheduled ? "scheduled" : "unschedulable"}});
  }
  counter->Increment();
}

void Metrics::record_pod_update(Seconds duration) { families_->pod_updates.Increment(duration.count()); }

void Metrics::record_queue(const Queue& queue) {
  families_->active.Set(static_cast<double>(queue.active()));
  families_->backing_off.Set(static_cast<double>(queue.backing_off()));
  families_->parked.Set(static_cast<double>(queue.parked()));
}

std::string Metrics::render() const { return prometheus::TextSerializer().Serialize(families_->registry.Collect()); }

}  // namespace berth
