#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "daemon/peers/roster.h"
#include "kube/trouble.h"

namespace berth::peers {

/// Runs a Roster on a thread of its own. For each term it joins at a session's first report, so it is given no duty
/// before it can do it.
class Membership {
 public:
  /// `changed` is called, on that thread, when the mandate has changed. Its leases are left to expire while
  /// `is_ready` is false.
  Membership(const ClusterAccess& access, const std::string& namespace_name, Settings settings, std::string instance,
             Fence& fence, const std::atomic<bool>& is_ready, std::function<void()> changed);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  /// Nothing if it still has this serial.
  [[nodiscard]] std::optional<Mandate> mandate_after(std::uint64_t serial) const;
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
  Roster roster_;
  Trouble trouble_;

  mutable std::mutex mutex_;
  Mandate mandate_;
  std::optional<Report> report_;
  std::uint64_t term_ended_ = 0;  ///< The serial of the mandate that ended the last term.
  std::atomic<bool> releases_ = false;
  std::jthread thread_;
};

}  // namespace berth::peers
