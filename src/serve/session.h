#pragma once

#include <atomic>

#include "serve/api_writer/api_link.h"
#include "serve/daemon.h"
#include "serve/fence.h"
#include "serve/live_scheduler.h"
#include "serve/peers/membership_runner.h"
#include "serve/peers/peer_coordinator.h"
#include "serve/telemetry/job_watch.h"
#include "serve/telemetry/tracer.h"

namespace berth {

/// One view of the cluster, from a first list through standing by to the end of at most one term as leader or peer, or
/// of the configuration that it began with. What a deposed leader had assumed or queued is not
/// unpicked: it goes with its session.
class Session {
 public:
  struct Shared {
    const DaemonOptions& options;
    const LiveConfiguration& configuration;
    std::string instance;
    Mailbox<Event>& mailbox;
    Metrics& metrics;
    JobWatch& jobs;
    Tracer* tracer;                       ///< Null where there is no tracing.
    const Fence* fence;                   ///< Null where there is no election.
    peers::MembershipRunner* membership;  ///< Null unless it is a peer.
    std::atomic<bool>& is_ready;          ///< All that decisions depend on has been listed. No lease is held without.
    const std::atomic<bool>& is_stopping;
  };

  explicit Session(const Shared& shared);
  ~Session() { shared_.mailbox.close(); }
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Runs until the daemon stops, the term ends or the configuration changes. True if no binding can still be on its
  /// way.
  Result<bool> run();

 private:
  /// Made in this order, a change that comes between the two is taken up once more, and not missed.
  struct Setting {
    std::uint64_t version;
    bool knows_kube_version;
    Configuration configuration;
  };

  Session(const Shared& shared, const Setting& setting);
  static Setting setting_of(const Shared& shared);

  /// False once the term is over.
  bool follow_election();
  bool follow_peers();
  [[nodiscard]] bool may_write() const;
  [[nodiscard]] bool is_leading() const;
  [[nodiscard]] bool can_decide() const;
  void take(Event event);
  void take(StoredObject stored, Instant now);
  void take(const event::Synchronised& lists);
  void take(const event::Unsynchronised& failure);
  void take(const event::BindEnded& ended, Instant now);
  void decide();
  void report();

  const Shared& shared_;
  std::uint64_t version_;
  bool knows_kube_version_;
  std::size_t most_open_bindings_;
  Instant next_census_;
  Instant next_statuses_;
  std::atomic<Fence::Term> term_ = Fence::no_term;
  std::uint64_t assignment_serial_ = 0;
  bool has_asked_for_lists_ = false;
  bool has_listed_ = false;
  bool has_caught_up_ = false;
  bool is_paused_ = false;
  std::set<std::string_view> unlisted_;  ///< The resources that the log has named.
  LiveScheduler scheduler_;
  peers::PeerCoordinator* peering_;  ///< The scheduler's coordinator, if it is a peer.
  ApiLink link_;
};

}  // namespace berth
