#include "serve/telemetry/metrics.h"

#include <prometheus/counter.h>
#include <prometheus/gauge.h>
#include <prometheus/histogram.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <map>
#include <mutex>
#include <set>

#include "base/text.h"
#include "plugins/registry.h"

namespace berth {
namespace {

using prometheus::Counter;
using prometheus::Family;
using prometheus::Gauge;
using prometheus::Histogram;
using Bounds = Histogram::BucketBoundaries;

Bounds doubling(double first, std::size_t count) {
  Bounds bounds{first};
  while (bounds.size() < count) {
    bounds.push_back(2 * bounds.back());
  }
  return bounds;
}

/// The same `steps` in each decade from a microsecond to a thousand seconds.
Bounds decades(std::initializer_list<double> steps) {
  Bounds bounds;
  for (int power = -6; power < 3; ++power) {
    for (const double step : steps) {
      bounds.push_back(parse_number(fmt::format("{}e{}", step, power)).value_or(0));  // A product would be inexact.
    }
  }
  return bounds;
}

struct CountedSeries {
  const char* name;
  const char* help;
  const char* label;
  std::vector<const char*> values;
};

/// In the order of Metrics::Count.
std::vector<CountedSeries> counted_series() {
  return {
      {"berth_events_total", "New events, by whether they were written or dropped.", "result", {"written", "dropped"}},
      {"berth_spans_total", "Spans, by whether the collector took them.", "result", {"sent", "dropped"}},
      {"berth_config_reloads_total", "Changes to the configuration file.", "result", {"taken", "refused"}},
      {"berth_shadow_bindings_total",
       "Another scheduler's bindings, by what berth makes of them.",
       "verdict",
       {"same", "bettered", "settled", "refused"}},
      {"berth_healing_actions_total",
       "What was done about alerts.",
       "action",
       {"isolated", "released", "refused", "evicted"}},
      {"berth_peer_proposals_total",
       "What this peer has written in proposals.",
       "stage",
       {"proposed", "accepted", "refused", "retracted"}}};
}

/// kube-scheduler's name for what brought unschedulable pods back, where it has one.
std::string event_of(const ClusterEvent& event) {
  if (event == cluster_event::wildcard) {
    return "UnschedulableTimeout";
  }
  if (event.kind == cluster_event::pod_left.kind) {
    return event == cluster_event::pod_left ? "AssignedPodDelete" : "AssignedPodAdd";
  }
  return fmt::format("{}{}", event.kind, event.action == ActionType::remove ? "Delete" : "Update");
}

std::vector<plugins::PluginMetric> plugin_metrics() {
  std::vector<plugins::PluginMetric> all;
  for (const plugins::Registration& plugin : plugins::registry().all()) {
    all.insert(all.end(), plugin.metrics.begin(), plugin.metrics.end());
  }
  return all;
}

/// A census's series come and go with it, so they are not kept in the registry.
void add_census(const ClusterMetrics& census, std::vector<prometheus::MetricFamily>& families) {
  const auto begin = [&](std::string_view name, std::string_view help) {
    families.push_back({.name = std::string(name), .help = std::string(help), .type = prometheus::MetricType::Gauge});
  };
  const auto add = [&](std::vector<prometheus::ClientMetric::Label> labels, auto value) {
    families.back().metric.push_back({.label = std::move(labels), .gauge = {.value = static_cast<double>(value)}});
  };
  begin("berth_pending_pods", "Pods that were refused, by the plugin that refused the most nodes.");
  for (const auto& [reason, pods] : census.pending_by_reason) {
    add({{"reason", std::string(reason)}}, pods);
  }
  begin("scheduler_unschedulable_pods", "Pods that were refused, under each plugin that had a part in it.");
  for (const auto& [by, pods] : census.refused) {
    add({{"plugin", std::string(by.first)}, {"profile", by.second}}, pods);
  }
  begin("berth_node_ready", "1 while a node's Ready condition is True, and 0 while it is False or Unknown.");
  for (const auto& [node, is_ready] : census.nodes_ready) {
    add({{"node", node}}, is_ready);
  }
  for (const auto& [name, help, label] : plugin_metrics()) {
    if (label.empty()) {
      continue;
    }
    begin(name, help);
    for (const MetricSample& sample : census.plugin_samples) {
      if (sample.metric == name) {
        add({{std::string(label), sample.label_value}}, sample.value);
      }
    }
  }
  begin("berth_peer_duties", "The leases that this peer acts under.");
  for (const auto& [kind, count] : census.shard_leases) {
    add({{"kind", std::string(kind)}}, count);
  }
  begin("berth_fragmentation_ratio", "The share of what is free that pods of the mean size could not use.");
  add({{"resource", "cpu"}}, census.fragmentation[0]);
  add({{"resource", "memory"}}, census.fragmentation[1]);
}

}  // namespace

struct Metrics::Families {
  explicit Families(const std::string& lease_name)
      : leading_(
            gauge("leader_election_master_status", "1 on the leader, 0 on a standby.").Add({{"name", lease_name}})) {
    for (const CountedSeries& series : counted_series()) {
      Family<Counter>& family = counter(series.name, series.help);
      for (const char* value : series.values) {
        counts_.push_back(&family.Add({{series.label, value}}));
      }
    }
    for (const api::TimelineStage& leg : api::scheduling_legs) {
      legs_.push_back(&stages_.Add({{"stage", std::string(leg.stage)}}, decades({1, 2.5, 5})));
    }
  }

  struct Outcome {
    Counter& attempts;
    Histogram& duration;
  };

  /// Looking a series up by its labels takes longer than scheduling a pod.
  struct OfProfile {
    Outcome scheduled;
    Outcome unschedulable;
    Outcome error;
    std::array<Histogram*, PhaseTimes().size()> phases;
    Histogram& no_post_filter;
    Histogram& bind;
    Histogram& failed_bind;
  };

  Family<Counter>& counter(const std::string& name, const std::string& help) {
    return prometheus::BuildCounter().Name(name).Help(help).Register(registry_);
  }
  Family<Gauge>& gauge(const char* name, const char* help) {
    return prometheus::BuildGauge().Name(name).Help(help).Register(registry_);
  }
  Family<Histogram>& histogram(const char* name, const char* help) {
    return prometheus::BuildHistogram().Name(name).Help(help).Register(registry_);
  }

  OfProfile& of(std::string_view profile) {
    if (OfProfile* known = find_in(profiles_, profile)) {
      return *known;
    }
    const std::string name(profile);
    const auto outcome = [&](const char* result) {
      const prometheus::Labels labels{{"profile", name}, {"result", result}};
      return Outcome{.attempts = attempts_.Add(labels),
                     .duration = attempt_durations_.Add(labels, doubling(0.001, 15))};
    };
    const auto point = [&](const char* extension_point, const char* status = "Success") {
      return &points_.Add({{"extension_point", extension_point}, {"profile", name}, {"status", status}},
                          doubling(0.0001, 12));
    };
    const OfProfile made{.scheduled = outcome("scheduled"),
                         .unschedulable = outcome("unschedulable"),
                         .error = outcome("error"),
                         .phases = {point("Filter"), point("PostFilter"), point("Score"), point("Reserve")},
                         .no_post_filter = *point("PostFilter", "Unschedulable"),
                         .bind = *point("Bind"),
                         .failed_bind = *point("Bind", "Error")};
    return profiles_.emplace(name, made).first->second;
  }

  void conclude(const Outcome& outcome, Counter& operations, const QueuedPodInfo& queued_info, Instant now) {
    outcome.attempts.Increment();
    outcome.duration.Observe(Seconds(now - queued_info.tried).count());
    operations.Increment();
    latency_.Observe(Seconds(now - queued_info.active).count());
  }

  /// By their count of attempts, of which the last stands for all that are higher.
  Histogram& sli_of(std::uint32_t attempts) {
    const std::size_t count = std::min<std::size_t>(attempts, by_attempts_.size() - 1);
    if (by_attempts_[count] == nullptr) {
      const std::string label = fmt::format("{}{}", count, count + 1 == by_attempts_.size() ? "+" : "");
      by_attempts_[count] = &sli_.Add({{"attempts", label}}, doubling(0.01, 20));
    }
    return *by_attempts_[count];
  }

  void note_incoming(const char* queue, const std::string& event, std::uint64_t before, std::uint64_t now) {
    if (now > before) {
      incoming_.Add({{"event", event}, {"queue", queue}}).Increment(static_cast<double>(now - before));
    }
  }

  prometheus::Registry registry_;

  // These have kube-scheduler's names, labels and buckets.
  Gauge& leading_;
  Histogram& algorithm_ =
      histogram("scheduler_scheduling_algorithm_duration_seconds",
                "Time to decide a pod: filtering, scoring, preemption, and assuming it on its node.")
          .Add({}, doubling(0.001, 15));
  Family<Counter>& attempts_ = counter("scheduler_schedule_attempts_total", "Attempts to schedule a pod, by result.");
  Family<Histogram>& attempt_durations_ =
      histogram("scheduler_scheduling_attempt_duration_seconds", "Time to decide a pod, and to bind it.");
  Family<Histogram>& points_ = histogram("scheduler_framework_extension_point_duration_seconds",
                                         "Time in all the plugins of one extension point.");
  Histogram& attempts_needed_ =
      histogram("scheduler_pod_scheduling_attempts", "Attempts that it took to bind a pod.").Add({}, doubling(1, 5));
  Family<Histogram>& sli_ =
      histogram("scheduler_pod_scheduling_sli_duration_seconds", "Time from a pod's first attempt until it is bound.");
  Family<Counter>& incoming_ =
      counter("scheduler_queue_incoming_pods_total", "Pods that entered a queue, by what brought them.");
  Family<Gauge>& pending_ = gauge("scheduler_pending_pods", "Pods that wait, by queue.");
  Gauge& active_ = pending_.Add({{"queue", "active"}});
  Gauge& backing_off_ = pending_.Add({{"queue", "backoff"}});
  Gauge& unschedulable_ = pending_.Add({{"queue", "unschedulable"}});
  Gauge& gated_ = pending_.Add({{"queue", "gated"}});
  Counter& preemptions_ = counter("scheduler_preemption_attempts_total", "Times that victims were looked for.").Add({});
  Histogram& victims_ =
      histogram("scheduler_preemption_victims", "Victims of each preemption.").Add({}, doubling(1, 7));

  // The rest are berth's own.
  Family<Counter>& operations_ = counter("scheduler_operations_total", "Attempts, by whether they ended in a binding.");
  Counter& successes_ = operations_.Add({{"result", "success"}});
  Counter& failures_ = operations_.Add({{"result", "failure"}});
  Histogram& latency_ =
      histogram("scheduler_latency_seconds", "Time from a pod's being due until it is bound or refused.")
          .Add({}, decades({1, 1.2, 1.5, 2, 3, 4, 5, 7}));
  Gauge& depth_ = gauge("scheduler_queue_depth", "Pods that wait for a node, and are not gated.").Add({});
  Family<Histogram>& stages_ = histogram("berth_stage_duration_seconds", "Time that pods spent in each stage.");
  Histogram& starts_ = stages_.Add({{"stage", "creation_to_running"}}, decades({1, 2.5, 5}));
  Family<Histogram>& job_durations_ = histogram("scheduled_duration_seconds", "Run time of the Jobs of a CronJob.");
  Family<Counter>& job_retries_ = counter("execution_retries_total", "Pods that failed in the Jobs of a CronJob.");
  Counter& indexing_ = counter("berth_pod_indexing_seconds_total",
                               "Time spent adding pods to the state, its counts and its indexes, and removing them.")
                           .Add({});
  Gauge& isolated_ = gauge("berth_healing_isolated_nodes", "Nodes that berth has isolated.").Add({});
  Family<Gauge>& undrained_ = gauge("berth_healing_undrained_pods", "Pods that will not leave an isolated node.");
  Gauge& blocked_ = undrained_.Add({{"state", "blocked"}});
  Gauge& stuck_ = undrained_.Add({{"state", "stuck"}});

  std::vector<Counter*> counts_;
  std::vector<Histogram*> legs_;
  std::array<Histogram*, 16> by_attempts_{};
  StringMap<OfProfile> profiles_;
  std::set<prometheus::Labels> cron_jobs_;
  /// Each with what this session's state had counted when it was last asked.
  std::map<std::string_view, std::pair<Counter*, double>> plugin_counters_;
  SchedulingQueue::Traffic traffic_seen_;
  std::mutex census_mutex_;
  std::shared_ptr<const ClusterMetrics> census_ = std::make_shared<const ClusterMetrics>();
};

Metrics::Metrics(const std::string& lease_name) : families_(std::make_unique<Families>(lease_name)) {
  for (const auto& [name, help, label] : plugin_metrics()) {
    if (label.empty()) {
      families_->plugin_counters_[name] = {&families_->counter(std::string(name), std::string(help)).Add({}), 0};
    }
  }
}

Metrics::~Metrics() = default;

void Metrics::count(Count what, std::size_t times) {
  families_->counts_.at(index(what))->Increment(static_cast<double>(times));
}

void Metrics::record_healing(HealingMetrics::Count what) {
  using enum Count;
  static constexpr std::array series{event_written, event_dropped,     node_isolated,
                                     node_released, isolation_refused, pod_drained};
  count(series.at(index(what)));
}

void Metrics::record_drains(Drains drains) {
  families_->isolated_.Set(static_cast<double>(drains.nodes));
  families_->blocked_.Set(static_cast<double>(drains.blocked_pods));
  families_->stuck_.Set(static_cast<double>(drains.stuck_pods));
}

void Metrics::begin_session() {
  for (auto& [name, counter] : families_->plugin_counters_) {
    counter.second = 0;
  }
  families_->traffic_seen_ = {};
}

void Metrics::record_decision(const Decided& attempt, Instant now) {
  Families& all = *families_;
  const Families::OfProfile& profile = all.of(attempt.profile);
  const PhaseTimes& phases = attempt.queued_info.phases;
  all.algorithm_.Observe(Seconds(now - attempt.queued_info.tried).count());
  for (std::size_t phase = 0; phase < phases.size(); ++phase) {
    if (phases[phase].count() > 0) {
      const bool was_in_vain = phase == index(Phase::post_filter) && attempt.victims == 0;
      (was_in_vain ? profile.no_post_filter : *profile.phases[phase]).Observe(Seconds(phases[phase]).count());
    }
  }
  if (phases[index(Phase::post_filter)].count() > 0) {
    all.preemptions_.Increment();
  }
  if (attempt.victims > 0) {
    all.victims_.Observe(static_cast<double>(attempt.victims));
  }
  if (!attempt.is_placed) {
    all.conclude(profile.unschedulable, all.failures_, attempt.queued_info, now);
  }
}

void Metrics::record_binding(std::string_view profile, const QueuedPodInfo& queued_info, bool is_bound, Instant now) {
  Families& all = *families_;
  const Families::OfProfile& series = all.of(profile);
  const auto legs = queued_info.legs(now);
  all.conclude(is_bound ? series.scheduled : series.error, is_bound ? all.successes_ : all.failures_, queued_info, now);
  (is_bound ? series.bind : series.failed_bind).Observe(legs.back().count());
  if (!is_bound) {
    return;
  }
  all.attempts_needed_.Observe(queued_info.attempts);
  all.sli_of(queued_info.attempts).Observe(Seconds(now - queued_info.first_tried).count());
  for (std::size_t leg = 0; leg < legs.size(); ++leg) {
    if (legs[leg].count() > 0) {
      all.legs_[leg]->Observe(legs[leg].count());
    }
  }
}

void Metrics::record_start(Seconds duration) { families_->starts_.Observe(duration.count()); }

void Metrics::record_job(const std::string& namespace_name, const std::string& cron_job, std::int64_t retries,
                         std::optional<Seconds> duration) {
  constexpr std::size_t most_cron_jobs = 500;
  Families& all = *families_;
  prometheus::Labels labels{{"cronjob", cron_job}, {"namespace", namespace_name}};
  if (all.cron_jobs_.size() < most_cron_jobs) {
    all.cron_jobs_.insert(labels);
  } else if (!all.cron_jobs_.contains(labels)) {
    labels = {{"cronjob", "(other)"}, {"namespace", "(other)"}};
  }
  all.job_retries_.Add(labels).Increment(static_cast<double>(retries));
  Histogram& durations = all.job_durations_.Add(labels, doubling(1, 17));
  if (duration) {
    durations.Observe(duration->count());
  }
}

void Metrics::record_indexing(Seconds duration) { families_->indexing_.Increment(duration.count()); }

void Metrics::record_state(const SchedulingQueue& queue, bool is_leading) {
  Families& all = *families_;
  all.leading_.Set(is_leading ? 1 : 0);
  all.gated_.Set(static_cast<double>(queue.gated()));
  all.active_.Set(static_cast<double>(queue.active()));
  all.backing_off_.Set(static_cast<double>(queue.backing_off()));
  all.unschedulable_.Set(static_cast<double>(queue.unschedulable()));
  all.depth_.Set(static_cast<double>(queue.active() + queue.backing_off() + queue.unschedulable()));

  const SchedulingQueue::Traffic& now = queue.traffic();
  SchedulingQueue::Traffic& seen = all.traffic_seen_;
  all.note_incoming("active", "UnschedulablePodAdd", seen.added, now.added);
  all.note_incoming("active", "ForceActivate", seen.hastened, now.hastened);
  all.note_incoming("active", "BackoffComplete", seen.released, now.released);
  all.note_incoming("active", "PopFromBackoffQ", seen.popped_early, now.popped_early);
  all.note_incoming("unschedulable", "UnschedulablePodAdd", seen.gated, now.gated);
  all.note_incoming("unschedulable", "ScheduleAttemptFailure", seen.unschedulable, now.unschedulable);
  all.note_incoming("backoff", "ScheduleAttemptFailure", seen.backed_off, now.backed_off);
  for (const auto& [event, pods] : now.woken) {
    all.note_incoming("backoff", event_of(event), seen.woken[event], pods);
  }
  seen = now;
}

void Metrics::record_census(ClusterMetrics census) {
  for (const MetricSample& sample : census.plugin_samples) {
    if (auto* counter = find_in(families_->plugin_counters_, sample.metric)) {
      counter->first->Increment(sample.value - std::exchange(counter->second, sample.value));
    }
  }
  auto taken = std::make_shared<const ClusterMetrics>(std::move(census));
  const std::scoped_lock lock(families_->census_mutex_);
  families_->census_ = std::move(taken);
}

std::string Metrics::render() const {
  std::unique_lock lock(families_->census_mutex_);
  const std::shared_ptr<const ClusterMetrics> census = families_->census_;
  lock.unlock();
  std::vector<prometheus::MetricFamily> families = families_->registry_.Collect();
  add_census(*census, families);
  return prometheus::TextSerializer().Serialize(families);
}

}  // namespace berth
