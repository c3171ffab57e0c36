#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "config/configuration.h"
#include "io/kube/lease_lock.h"
#include "serve/fence.h"

namespace berth {

/// Contends for the leader's lease, on a thread of its own.
class Elector {
 public:
  /// It moves `fence`, and then calls `changed` if the term has changed. It neither takes nor renews the lease while
  /// `is_ready` is false.
  Elector(const ClusterAccess& access, const LeaderElection& settings, std::string identity, Fence& fence,
          const std::atomic<bool>& is_ready, std::function<void()> changed);

  /// Has the lease released when the elector ends. Only safe if no binding of ours can still be on its way.
  void release_at_end() { releases_ = true; }

 private:
  void run(const std::stop_token& stop);
  void attempt();
  /// See peers_annotation.
  void outlast_peers(Lease& lease);
  void set_term(Fence::Term term);
  [[nodiscard]] bool is_leading() const { return fence_.term() != Fence::no_term; }

  LeaderElection settings_;
  std::string identity_;
  Fence& fence_;
  const std::atomic<bool>& is_ready_;
  std::function<void()> changed_;
  ApiLeases leases_;
  LeaseLock lock_;
  Fence::Term terms_ = 0;
  std::optional<ApiClient::Clock::time_point> peers_end_;
  std::chrono::seconds peers_duration_{};  ///< As their Lease had it.
  std::atomic<bool> releases_ = false;
  std::jthread thread_;
};

/// Why these timings would be unsafe, if they would.
Result<> check(const LeaderElection& settings);

}  // namespace berth
