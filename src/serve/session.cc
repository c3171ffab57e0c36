#include "serve/session.h"

#include <spdlog/spdlog.h>

#include "base/clock.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "serve/leader/leader.h"
#include "serve/shadow.h"

namespace berth {
namespace {

using Clock = std::chrono::steady_clock;

/// Deciding is far faster than binding. It pauses at this many open bindings and resumes at half as many,
/// so that decisions are made on a recent state, and in runs that keep the processor's caches warm.
std::size_t most_open_bindings(double qps) {
  constexpr double most = 512;
  return static_cast<std::size_t>(qps > 0 ? std::clamp(2 * qps, 2.0, most) : most);
}

/// Events are read at least this often.
constexpr std::size_t longest_run = 256;
/// And more often while it only tries pods again ahead of their time, which no new pod should wait behind.
constexpr std::size_t longest_idle_run = 16;
constexpr std::chrono::seconds drain_time{10};
constexpr std::chrono::seconds census_interval{2};
constexpr std::chrono::seconds status_interval{1};

std::unique_ptr<Coordinator> make_coordinator(const Session::Shared& shared, LiveParts parts) {
  if (shared.options.shadow) {
    return std::make_unique<Shadow>(parts, shared.metrics, *shared.options.shadow);
  }
  if (shared.membership != nullptr) {
    return std::make_unique<peers::PeerCoordinator>(parts, shared.membership->settings());
  }
  return std::make_unique<Leader>(parts);
}

std::optional<PrometheusSource> prometheus_of(const ClusterState& cluster) {
  const auto* loads = cluster.find_extension<LoadStore>();
  return loads != nullptr ? loads->prometheus : std::nullopt;
}

}  // namespace

Session::Setting Session::setting_of(const Shared& shared) {
  Setting setting{.version = shared.configuration.version(),
                  .knows_kube_version = shared.configuration.knows_kube_version(),
                  .configuration = shared.configuration.current().configuration};
  if (shared.options.shadow) {
    setting.configuration.extenders.clear();  // They keep accounts, which a question of ours could upset.
  }
  return setting;
}

Session::Session(const Shared& shared) : Session(shared, setting_of(shared)) {}

Session::Session(const Shared& shared, const Setting& setting)
    : shared_(shared),
      version_(setting.version),
      knows_kube_version_(setting.knows_kube_version),
      most_open_bindings_(most_open_bindings(setting.configuration.client.qps)),
      scheduler_(setting.configuration, shared.options.seed, shared.options.flush_interval,
                 [&](LiveParts parts) { return make_coordinator(shared, parts); }),
      peering_(dynamic_cast<peers::PeerCoordinator*>(&scheduler_.coordinator())),
      link_({.access = shared.options.access,
             .limit = {.qps = setting.configuration.client.qps, .burst = setting.configuration.client.burst},
             .extenders = setting.configuration.extenders,
             .plugin_kinds = scheduler_.plugin_kinds(),
             .follows_jobs = shared.options.follows_jobs,
             .prometheus = prometheus_of(scheduler_.cluster()),
             .instance = shared.instance,
             .metrics = shared.metrics,
             .mailbox = shared.mailbox,
             .may_write = [this] { return may_write(); }}) {
  shared.metrics.begin_session();
  scheduler_.time_phases([] { return Clock::now(); });
}

bool Session::may_write() const {
  return !shared_.options.shadow && (shared_.fence == nullptr || shared_.fence->may_write(term_));
}

bool Session::is_leading() const {
  return term_ != Fence::no_term && !shared_.options.shadow &&
         (peering_ == nullptr || peering_->shard_leases().contains(peers::global_shard_lease()));
}

// A new leader lists everything again before it decides: its watches may lag behind the last leader's bindings.
bool Session::follow_election() {
  const Fence::Term term = shared_.fence != nullptr ? shared_.fence->term() : 1;
  if (term_ != Fence::no_term) {
    return term == term_;
  }
  if (term != Fence::no_term || !has_asked_for_lists_) {
    term_ = term;
    has_asked_for_lists_ = true;
    link_.synchronise(term);
  }
  return true;
}

// So does a peer for each new shard lease, and meanwhile it goes on with its old ones.
bool Session::follow_peers() {
  const std::optional<peers::Assignment> assignment = shared_.membership->assignment_after(assignment_serial_);
  if (assignment && term_ != Fence::no_term && term_ != assignment->term) {
    return false;
  }
  bool has_gained = false;
  if (assignment) {
    term_ = assignment->term;
    assignment_serial_ = assignment->serial;
    const std::size_t before = peering_->shard_leases().size();
    has_gained = peering_->take(*assignment);
    if (peering_->shard_leases().size() != before) {
      spdlog::info("a peer with {}", peers::describe(peering_->shard_leases()));
    }
  }
  if (!std::exchange(has_asked_for_lists_, true) || has_gained) {
    link_.synchronise(assignment_serial_);
  }
  return true;
}

bool Session::can_decide() const {
  return knows_kube_version_ && has_caught_up_ && !is_paused_ && scheduler_.has_next() && may_write();
}

Result<bool> Session::run() {
  shared_.mailbox.reopen();
  BERTH_TRY(link_.start());
  std::vector<Event> batch;
  while (!shared_.is_stopping && version_ == shared_.configuration.version() &&
         (shared_.membership != nullptr ? follow_peers() : follow_election())) {
    shared_.mailbox.receive(batch, can_decide()
                                       ? Clock::time_point()
                                       : std::min(scheduler_.next_deadline(), Clock::now() + std::chrono::seconds(1)));
    scheduler_.set_time_of_day(time_of_day());
    for (Event& event : batch) {
      take(std::move(event));
    }
    scheduler_.advance(Clock::now());
    decide();
    if (Clock::now() >= next_statuses_ && has_caught_up_ && is_leading() && may_write()) {
      next_statuses_ = Clock::now() + status_interval;
      scheduler_.write_statuses();
    }
    link_.submit(scheduler_.take_commands());
    report();
  }
  shared_.mailbox.close();
  return link_.finish(may_write() ? drain_time : std::chrono::seconds(0));
}

void Session::take(Event event) {
  const Clock::time_point start = Clock::now();
  std::visit(Overloaded{
                 [&](StoredObject& stored) { take(std::move(stored), start); },
                 [&](event::Synchronised& lists) { take(lists); },
                 [&](event::Unsynchronised& failure) { take(failure); },
                 [&](event::BindEnded& ended) { take(ended, start); },
                 [&](auto& other) { scheduler_.take(std::move(other), start); },
             },
             event);
}

void Session::take(const event::Synchronised& lists) {
  has_listed_ = true;
  shared_.is_ready = knows_kube_version_;
  unlisted_.clear();
  has_caught_up_ = lists.round != Fence::no_term;
  std::string role = has_caught_up_ ? "scheduling" : "ready to take over";
  if (peering_ != nullptr) {
    peering_->note_listed(lists.round);
    role = peering_->shard_leases().empty() ? "ready to join its peers"
                                            : "a peer with " + peers::describe(peering_->shard_leases());
  } else if (shared_.options.shadow) {
    role = "watching as a shadow";
  }
  spdlog::info("{}: {}, and {} to schedule", role, counted(scheduler_.cluster().nodes().size(), "node"),
               counted(scheduler_.queue().active(), "pod"));
}

void Session::take(const event::Unsynchronised& failure) {
  shared_.is_ready = has_caught_up_ = false;
  if (unlisted_.insert(failure.resource).second) {
    spdlog::error("not scheduling, and leaving the lease to others, until {} can be listed", failure.resource);
  }
}

void Session::take(const event::BindEnded& ended, Instant now) {
  const bool is_bound = ended.outcome == event::BindEnded::Outcome::bound;
  if (!ended.bind.proposal.empty()) {
    shared_.metrics.count(static_cast<Metrics::Count>(index(Metrics::Count::peer_proposed) + index(ended.bind.stage)),
                          is_bound ? 1 : 0);
  } else {
    shared_.metrics.record_binding(ended.bind.scheduler_name, ended.bind.queued_info, is_bound, now);
    if (is_bound && shared_.tracer != nullptr) {
      shared_.tracer->record_binding(ended.bind, now);
    }
  }
  scheduler_.take(ended, now);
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
  shared_.metrics.record_state(scheduler_.queue(), is_leading());
  for (const PodStart& start : scheduler_.take_starts()) {
    shared_.metrics.record_start(std::chrono::seconds(start.since_creation));
    if (shared_.tracer != nullptr) {
      shared_.tracer->record_start(start.pod, start.bound, now);
    }
  }
  if (std::optional<peers::Report> report =
          has_listed_ && shared_.membership != nullptr ? peering_->take_report() : std::nullopt) {
    shared_.membership->report(std::move(*report));
  }
  // Until the lists are in, the last session's census is the better one: a node that is missing would end its alert.
  if (has_listed_ && now >= next_census_) {
    next_census_ = now + census_interval;
    shared_.metrics.record_census(take_census(scheduler_));
  }
}

void Session::decide() {
  is_paused_ = is_paused_ && scheduler_.open_bindings() > most_open_bindings_ / 2;
  const auto longest = [&] { return scheduler_.queue().active() > 0 ? longest_run : longest_idle_run; };
  for (std::size_t count = 0; count < longest() && can_decide(); ++count) {
    if (const auto attempt = scheduler_.schedule_next(Clock::now())) {
      shared_.metrics.record_decision(*attempt, Clock::now());
    }
    is_paused_ = scheduler_.open_bindings() >= most_open_bindings_;
  }
}

}  // namespace berth
