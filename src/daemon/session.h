#pragma once

#include <atomic>

#include "daemon/api_link.h"
#include "daemon/daemon.h"
#include "daemon/elector.h"
#include "daemon/live_scheduler.h"

namespace berth {

/// One view of the cluster, from a first list through standing by to the end of at most one term as leader.
/// What a deposed leader had assumed or queued is not unpicked: it goes with its session.
class Session {
 public:
  struct Shared {
    const DaemonOptions& options;
    std::string instance;
    Mailbox<News>& mailbox;
    Metrics& metrics;
    const Elector* elector;  ///< Null where there is no election.
    std::atomic<bool>& is_ready;
    const std::atomic<bool>& is_stopping;
  };

  explicit Session(const Shared& shared) : Session(shared, shared.options.configuration()) {}
  ~Session() { shared_.mailbox.close(); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Runs until the daemon stops or the term ends. True if no binding can still be on its way.
  Result<bool> run();

 private:
  Session(const Shared& shared, Configuration configuration);

  /// False once the term is over.
  bool follow_election();
  [[nodiscard]] bool may_write() const { return shared_.elector == nullptr || shared_.elector->may_write(term_); }
  [[nodiscard]] bool can_decide() const;
  void take(News news);
  void decide();

  const Shared& shared_;
  std::size_t most_open_bindings_;
  std::atomic<Elector::Term> term_ = Elector::not_leading;
  bool has_asked_for_lists_ = false;
  bool has_caught_up_ = false;
  bool is_paused_ = false;
  ApiLink link_;
  LiveScheduler scheduler_;
};

}  // namespace berth
