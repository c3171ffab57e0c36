#include "daemon/session.h"

#include <spdlog/spdlog.h>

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

}  // namespace

Session::Session(const Shared& shared, Configuration configuration)
    : shared_(shared),
      most_open_bindings_(most_open_bindings(configuration.client.qps)),
      link_({.access = shared.options.access,
             .limit = {.qps = configuration.client.qps, .burst = configuration.client.burst},
             .extenders = configuration.extenders,
             .add_on_kinds = configuration.add_on_kinds(),
             .prometheus = configuration.prometheus,
             .instance = shared.instance,
             .metrics = shared.metrics,
             .tell = [&mailbox = shared.mailbox](News news) { mailbox.send(std::move(news)); },
             .may_write = [this] { return may_write(); }}),
      scheduler_(std::move(configuration), shared.options.seed, shared.options.flush_interval) {}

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
  while (!shared_.is_stopping && follow_election()) {
    shared_.mailbox.receive(batch, can_decide()
                                       ? Clock::time_point()
                                       : std::min(scheduler_.next_deadline(), Clock::now() + std::chrono::seconds(1)));
    scheduler_.set_time_of_day(std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()));
    for (News& news : batch) {
      take(std::move(news));
    }
    scheduler_.advance(Clock::now());
    decide();
    link_.submit(scheduler_.take_commands());
    shared_.metrics.record_state(scheduler_.queue(), scheduler_.cluster().contest(), term_ != Elector::not_leading);
  }
  shared_.mailbox.close();
  return link_.finish(may_write() ? drain_time : std::chrono::seconds(0));
}

void Session::take(News news) {
  const Clock::time_point start = Clock::now();
  std::visit(Overloaded{
                 [&](StoredObject& stored) {
                   const std::size_t pods_before = scheduler_.cluster().pod_count();
                   scheduler_.take(std::move(stored), start);
                   if (scheduler_.cluster().pod_count() != pods_before) {
                     shared_.metrics.record_indexing(Clock::now() - start);
                   }
                 },
                 [&](news::Synchronised& lists) {
                   shared_.is_ready = true;
                   has_caught_up_ = lists.round != Elector::not_leading;
                   spdlog::info("{}: {}, and {} to schedule", has_caught_up_ ? "scheduling" : "ready to take over",
                                counted(scheduler_.cluster().nodes().size(), "node"),
                                counted(scheduler_.queue().active(), "pod"));
                 },
                 [&](news::BindEnded& ended) {
                   shared_.metrics.record_result(
                       ended.bind.scheduler_name,
                       ended.outcome == news::BindEnded::Outcome::bound ? "scheduled" : "error");
                   scheduler_.take(ended, start);
                 },
                 [&](auto& other) { scheduler_.take(std::move(other), start); },
             },
             news);
}

void Session::decide() {
  is_paused_ = is_paused_ && scheduler_.open_bindings() > most_open_bindings_ / 2;
  for (std::size_t count = 0; count < longest_run && can_decide(); ++count) {
    const Clock::time_point start = Clock::now();
    if (const auto attempt = scheduler_.schedule_next(start)) {
      shared_.metrics.record_decision(Clock::now() - start, attempt->victims);
      if (!attempt->scheduled) {
        shared_.metrics.record_result(attempt->profile, "unschedulable");
      }
    }
    is_paused_ = scheduler_.open_bindings() >= most_open_bindings_;
  }
}

}  // namespace berth
