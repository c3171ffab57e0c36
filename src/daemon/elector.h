#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <thread>

#include "config/configuration.h"
#include "kube/lease_lock.h"

namespace berth {

/// Contends for the leader's lease, on a thread and a connection of its own so that no backlog can delay a renewal.
/// The accessors are for any thread.
class Elector {
 public:
  /// Each spell as leader has a number of its own, counting from one.
  using Term = std::uint64_t;
  static constexpr Term not_leading = 0;

  /// `changed` is called, on the elector's thread, when term() or has_tried() has changed.
  Elector(const ClusterAccess& access, const LeaderElection& settings, std::string identity,
          std::function<void()> changed);

  /// Whether the first attempt at the lease is over, one way or the other.
  [[nodiscard]] bool has_tried() const { return has_tried_; }
  [[nodiscard]] Term term() const { return term_; }
  /// Ask just before each write. It turns false at the renew deadline by the clock alone, even if every thread has
  /// been stopped meanwhile, which is well before anyone else may take the lease.
  [[nodiscard]] bool may_write(Term term) const {
    return term != not_leading && ApiClient::Clock::now() < valid_until_.load() && term == term_;
  }

  /// Has the lease released when the elector ends. Only safe if no binding of ours can still be on its way.
  void release_at_end() { releases_ = true; }

 private:
  void run(const std::stop_token& stop);
  void attempt();
  void set_term(Term term);

  LeaderElection settings_;
  std::function<void()> changed_;
  ApiClient client_;
  LeaseLock lock_;
  Term terms_ = 0;
  std::atomic<Term> term_ = not_leading;
  std::atomic<ApiClient::Clock::time_point> valid_until_;
  std::atomic<bool> has_tried_ = false;
  std::atomic<bool> releases_ = false;
  std::jthread thread_;
};

/// Why these timings would be unsafe, if they would.
Result<> check(const LeaderElection& settings);

}  // namespace berth
