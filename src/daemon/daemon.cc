#include "daemon/daemon.h"

#include <spdlog/spdlog.h>

#include "base/overloaded.h"
#include "base/text.h"
#include "daemon/api_link.h"
#include "daemon/endpoints.h"
#include "daemon/live_scheduler.h"
#include "daemon/mailbox.h"
#include "daemon/signals.h"

namespace berth {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::size_t mailbox_capacity = 2048;
/// Deciding is far faster than binding. It pauses at the first number of open bindings and resumes at the second,
/// so that decisions are made on a recent state, and in runs that keep the processor's caches warm.
constexpr std::size_t most_open_bindings = 512;
constexpr std::size_t resume_at_bindings = 256;
/// News is read at least this often.
constexpr std::size_t longest_run = 256;

/// The thread that owns the state.
class MainLoop {
 public:
  explicit MainLoop(DaemonOptions& options)
      : scheduler_(std::move(options.configuration.profiles), options.configuration.backoff, options.seed),
        link_(options.access, {.qps = options.configuration.client.qps, .burst = options.configuration.client.burst},
              [this](News news) { mailbox_.send(std::move(news)); }) {}

  ~MainLoop() { mailbox_.close(); }
  MainLoop(const MainLoop&) = delete;
  MainLoop& operator=(const MainLoop&) = delete;

  Result<> run(const DaemonOptions& options) {
    if (options.listener.port != 0) {
      auto server = HttpsServer::start(
          options.listener, Endpoints{.open_paths = options.open_paths, .metrics = metrics_, .is_ready = is_ready_});
      BERTH_TRY(server);
      server_ = std::move(*server);
    }
    BERTH_TRY(link_.start());
    std::vector<News> batch;
    while (!is_stopping_) {
      mailbox_.receive(batch, can_decide() ? Clock::time_point() : scheduler_.next_deadline());
      for (News& news : batch) {
        take(std::move(news));
      }
      scheduler_.advance(Clock::now());
      decide();
      link_.submit(scheduler_.take_commands());
      metrics_.record_queue(scheduler_.queue());
    }
    return {};
  }

 private:
  [[nodiscard]] bool can_decide() const {
    return is_ready_ && !is_stopping_ && !is_paused_ && scheduler_.queue().active() > 0;
  }

  void take(News news) {
    std::visit(Overloaded{
                   [&](StoredObject& stored) {
                     const bool is_pod = std::holds_alternative<api::Pod>(stored.object);
                     const Clock::time_point start = Clock::now();
                     scheduler_.take(std::move(stored));
                     metrics_.record_pod_update(is_pod ? Clock::now() - start : Clock::duration());
                   },
                   [&](news::Synchronised) {
                     is_ready_ = true;
                     spdlog::info("ready: {}, and {} to schedule", counted(scheduler_.cluster().nodes().size(), "node"),
                                  counted(scheduler_.queue().active(), "pod"));
                   },
                   [&](news::BindEnded& ended) { scheduler_.take(ended, Clock::now()); },
                   [&](news::Stop) {
                     is_stopping_ = true;
                     spdlog::info("stopping");
                   },
                   [&](auto& failed) { scheduler_.take(failed); },
               },
               news);
  }

  void decide() {
    is_paused_ = is_paused_ && scheduler_.open_bindings() > resume_at_bindings;
    for (std::size_t count = 0; count < longest_run && can_decide(); ++count) {
      const Clock::time_point start = Clock::now();
      if (const auto attempt = scheduler_.schedule_next(start)) {
        metrics_.record_attempt(attempt->profile, attempt->scheduled, Clock::now() - start);
      }
      is_paused_ = scheduler_.open_bindings() >= most_open_bindings;
    }
  }

  Mailbox<News> mailbox_{mailbox_capacity};
  StopSignal signal_{[this] { mailbox_.send(news::Stop{}); }};
  Metrics metrics_;
  std::atomic<bool> is_ready_ = false;
  bool is_paused_ = false;
  bool is_stopping_ = false;
  LiveScheduler scheduler_;
  std::unique_ptr<HttpsServer> server_;
  ApiLink link_;
};

}  // namespace

Result<> run_daemon(DaemonOptions options) { return MainLoop(options).run(options); }

}  // namespace berth
