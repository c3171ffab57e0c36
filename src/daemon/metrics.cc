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
  prometheus::Gauge& gated = pending.Add({{"queue", "gated"}});
  prometheus::Counter& indexing =
      prometheus::BuildCounter()
          .Name("berth_pod_indexing_seconds_total")
          .Help("Time spent adding pods to the state, its counts and its indexes, and removing them.")
          .Register(registry)
          .Add({});
  prometheus::Histogram& victims = prometheus::BuildHistogram()
                                       .Name("scheduler_preemption_victims")
                                       .Help("Victims of each preemption.")
                                       .Register(registry)
                                       .Add({}, doubling(1, 7));
  prometheus::Family<prometheus::Counter>& events = prometheus::BuildCounter()
                                                        .Name("berth_events_total")
                                                        .Help("New events, by whether they were written or dropped.")
                                                        .Register(registry);
  prometheus::Counter& events_written = events.Add({{"result", "written"}});
  prometheus::Counter& events_dropped = events.Add({{"result", "dropped"}});
  prometheus::Counter& conflicts = prometheus::BuildCounter()
                                       .Name("berth_tenant_conflicts_total")
                                       .Help("Times that tenants have begun to ask for more than is free.")
                                       .Register(registry)
                                       .Add({});
  std::uint64_t conflicts_seen = 0;
  prometheus::Gauge* leading = nullptr;
  std::map<std::pair<std::string, std::string_view>, prometheus::Counter*> attempts_by_result;
};

Metrics::Metrics(const std::string& lease_name) : families_(std::make_unique<Families>()) {
  families_->leading = &prometheus::BuildGauge()
                            .Name("leader_election_master_status")
                            .Help("1 on the leader, 0 on a standby.")
                            .Register(families_->registry)
                            .Add({{"name", lease_name}});
}

Metrics::~Metrics() = default;

void Metrics::record_decision(Seconds duration, std::size_t victims) {
  families_->algorithm.Observe(duration.count());
  if (victims > 0) {
    families_->victims.Observe(static_cast<double>(victims));
  }
}

void Metrics::record_result(std::string_view profile, std::string_view result) {
  prometheus::Counter*& counter = families_->attempts_by_result[{std::string(profile), result}];
  if (counter == nullptr) {
    counter = &families_->attempts.Add({{"profile", std::string(profile)}, {"result", std::string(result)}});
  }
  counter->Increment();
}

void Metrics::record_event(bool written) {
  (written ? families_->events_written : families_->events_dropped).Increment();
}

void Metrics::record_indexing(Seconds duration) { families_->indexing.Increment(duration.count()); }

void Metrics::record_state(const Queue& queue, const Contest& contest, bool is_leading) {
  // The count starts over with each term as leader, and a counter may not.
  const std::uint64_t before = std::exchange(families_->conflicts_seen, contest.conflicts);
  families_->conflicts.Increment(static_cast<double>(contest.conflicts - std::min(before, contest.conflicts)));
  families_->leading->Set(is_leading ? 1 : 0);
  families_->gated.Set(static_cast<double>(queue.gated()));
  families_->active.Set(static_cast<double>(queue.active()));
  families_->backing_off.Set(static_cast<double>(queue.backing_off()));
  families_->parked.Set(static_cast<double>(queue.parked()));
}

std::string Metrics::render() const { return prometheus::TextSerializer().Serialize(families_->registry.Collect()); }

}  // namespace berth
