#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "io/kube/failure_log.h"
#include "serve/peers/membership.h"

namespace berth::peers {

/// Runs a Membership on a thread of its own. For each term it joins at a session's first report, so it is given no
/// shard lease before it can do it.
class MembershipRunner {
 public:
  /// `changed` is called, on that thread, when the assignment has changed. Its leases are left to expire while
  /// `is_ready` is false.
  MembershipRunner(const ClusterAccess& access, const std::string& namespace_name, Settings settings,
                   std::string instance, Fence& fence, const std::atomic<bool>& is_ready,
                   std::function<void()> changed);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  /// Nothing if it still has this serial.
  [[nodiscard]] std::optional<Assignment> assignment_after(std::uint64_t serial) const;
  [[nodiscard]] bool holds_global_lease() const;
  void report(Report report);
  /// Has it leave when it ends. Only safe if no write of ours can still be on its way.
  void release_at_end() { releases_ = true; }

 private:
  void run(const std::stop_token& stop);
  void step(const Report& report);

  Settings settings_;
  const std::atomic<bool>& is_ready_;
  std::function<void()> changed_;
  ApiLeases leases_;
  Membership membership_;
  FailureLog trouble_;

  mutable std::mutex mutex_;
  Assignment assignment_;
  std::optional<Report> report_;
  std::uint64_t term_ended_ = 0;  ///< The serial of the assignment that ended the last term.
  std::atomic<bool> releases_ = false;
  std::jthread thread_;
};

}  // namespace berth::peers
