#include "daemon/session.h"

#include <spdlog/spdlog.h>

#include "base/clock.h"
#include "base/overloaded.h"
#include "base/text.h"

namespace berth {
namespace {

using Clock = std::chrono::steady_clock;

/// Deciding is far faster than binding. It pauses at this many open bindings and resumes at half as many,
/// so that decisions are made on a recent state, and in runs that keep the processor's caches warm.
std::size_t most_open_bindings(double qps) {
  constexpr double most = 512;
  return static_cast<std::size_t>(qps > 0 ? std::clamp(2 * qps, 2.0, most) : most);
}

/// News is read at least this often.
constexpr std::size_t longest_run = 256;
constexpr std::chrono::seconds drain_time{10};
constexpr std::chrono::seconds census_interval{2};

}  // namespace

Session::Setting Session::setting_of(const Shared& shared) {
  Setting setting{.version = shared.configuration.version(),
                  .configuration = shared.configuration.current().configuration()};
  if (shared.options.shadow) {
    setting.configuration.extenders.clear();  // They keep accounts, which a question of ours could upset.
  }
  return setting;
}

Session::Session(const Shared& shared) : Session(shared, setting_of(shared)) {}

Session::Session(const Shared& shared, Setting setting)
    : shared_(shared),
      version_(setting.version),
      most_open_bindings_(most_open_bindings(setting.configuration.client.qps)),
      link_({.access = shared.options.access,
             .limit = {.qps = setting.configuration.client.qps, .burst = setting.configuration.client.burst},
             .extenders = setting.configuration.extenders,
             .add_on_kinds = setting.configuration.add_on_kinds(),
             .follows_jobs = shared.options.follows_jobs,
             .prometheus = setting.configuration.prometheus,
             .instance = shared.instance,
             .metrics = shared.metrics,
             .tell = [&mailbox = shared.mailbox](News news) { mailbox.send(std::move(news)); },
             .may_write = [this] { return may_write(); }}),
      scheduler_(std::move(setting.configuration), shared.options.seed, shared.options.flush_interval) {
  shared.metrics.begin_session();
  scheduler_.time_phases([] { return Clock::now(); });
  if (shared.options.shadow) {
    scheduler_.become_shadow(shared.metrics, *shared.options.shadow);
  }
}

bool Session::may_write() const {
  return !shared_.options.shadow && (shared_.elector == nullptr || shared_.elector->may_write(term_));
}

// A new leader lists everything again before it decides: its watches may lag behind the last leader's bindings.
bool Session::follow_election() {
  const Elector::Term term = shared_.elector != nullptr ? shared_.elector->term() : 1;
  if (term_ != Elector::not_leading) {
    return term == term_;
  }
  if (term != Elector::not_leading || (!has_asked_for_lists_ && shared_.elector->has_tried())) {
    term_ = term;
    has_asked_for_lists_ = true;
    link_.synchronise(term);
  }
  return true;
}

bool Session::can_decide() const {
  return has_caught_up_ && !is_paused_ && scheduler_.queue().active() > 0 && may_write();
}

Result<bool> Session::run() {
  shared_.mailbox.reopen();
  BERTH_TRY(link_.start());
  std::vector<News> batch;
  while (!shared_.is_stopping && version_ == shared_.configuration.version() && follow_election()) {
    shared_.mailbox.receive(batch, can_decide()
                                       ? Clock::time_point()
                                       : std::min(scheduler_.next_deadline(), Clock::now() + std::chrono::seconds(1)));
    scheduler_.set_time_of_day(time_of_day());
    for (News& news : batch) {
      take(std::move(news));
    }
    scheduler_.advance(Clock::now());
    decide();
    link_.submit(scheduler_.take_commands());
    report();
  }
  shared_.mailbox.close();
  return link_.finish(may_write() ? drain_time : std::chrono::seconds(0));
}

void Session::take(News news) {
  const Clock::time_point start = Clock::now();
  std::visit(Overloaded{
                 [&](StoredObject& stored) { take(std::move(stored), start); },
                 [&](news::Synchronised& lists) {
                   shared_.is_ready = has_listed_ = true;
                   has_caught_up_ = lists.round != Elector::not_leading;
                   const char* role = has_caught_up_ ? "scheduling" : "ready to take over";
                   role = shared_.options.shadow ? "watching as a shadow" : role;
                   spdlog::info("{}: {}, and {} to schedule", role,
                                counted(scheduler_.cluster().nodes().size(), "node"),
                                counted(scheduler_.queue().active(), "pod"));
                 },
                 [&](news::BindEnded& ended) {
                   const bool is_bound = ended.outcome == news::BindEnded::Outcome::bound;
                   shared_.metrics.record_binding(ended.bind.scheduler_name, ended.bind.journey, is_bound, start);
                   if (is_bound && shared_.tracer != nullptr) {
                     shared_.tracer->record_binding(ended.bind, start);
                   }
                   scheduler_.take(ended, start);
                 },
                 [&](auto& other) { scheduler_.take(std::move(other), start); },
             },
             news);
}

void Session::take(StoredObject stored, Instant now) {
  if (const auto* job = std::get_if<api::Workload>(&stored.object);
      job != nullptr && job->kind == api::WorkloadKind::job) {
    shared_.jobs.take(*job, stored.exists, is_leading());
    return;
  }
  const std::size_t pods_before = scheduler_.cluster().pod_count();
  scheduler_.take(std::move(stored), now);
  if (scheduler_.cluster().pod_count() != pods_before) {
    shared_.metrics.record_indexing(Clock::now() - now);
  }
}

void Session::report() {
  const Instant now = Clock::now();
  shared_.metrics.record_state(scheduler_.queue(), scheduler_.cluster().contest(), is_leading());
  for (const LiveScheduler::Start& start : scheduler_.take_starts()) {
    shared_.metrics.record_start(std::chrono::seconds(start.since_creation));
    if (shared_.tracer != nullptr) {
      shared_.tracer->record_start(start.pod, start.bound, now);
    }
  }
  // Until the lists are in, the last session's census is the better one: a node that is missing would end its alert.
  if (has_listed_ && now >= next_census_) {
    next_census_ = now + census_interval;
    shared_.metrics.record_census(take_census(scheduler_));
  }
}

void Session::decide() {
  is_paused_ = is_paused_ && scheduler_.open_bindings() > most_open_bindings_ / 2;
  for (std::size_t count = 0; count < longest_run && can_decide(); ++count) {
    if (const auto attempt = scheduler_.schedule_next(Clock::now())) {
      shared_.metrics.record_decision(*attempt, Clock::now());
    }
    is_paused_ = scheduler_.open_bindings() >= most_open_bindings_;
  }
}

}  // namespace berth
