#pragma once

#include <map>
#include <string>

#include "daemon/peers/lease_forms.h"
#include "daemon/peers/share_out.h"
#include "kube/lease_lock.h"

namespace berth::peers {

/// One peer's part in sharing the duties out. It has no thread, and is given its clock.
///
/// A duty changes hands in one of two ways. Its holder's member lease expires and is deleted, after which anyone may
/// take it. Or a member awaits it: the holder drops it from its mandate, and deletes its lease once the scheduler has
/// no write on its way under it.
class Roster {
 public:
  /// `instance` is unique to the process. The roster moves `fence`.
  Roster(Leases& leases, Settings settings, std::string instance, Fence& fence, LeaseLock::Now now);

  /// Reads the leases and writes those that need it. Call each retry period, and more often while is_busy().
  Result<> step(const Report& report);
  /// Frees all duties at once. Only safe if no write can still be on its way.
  Result<> leave();

  [[nodiscard]] const Mandate& mandate() const { return mandate_; }
  /// Whether a duty is about to change hands.
  [[nodiscard]] bool is_busy() const { return is_busy_; }

 private:
  using Instant = Fence::Clock::time_point;

  [[nodiscard]] bool is_member() const { return mandate_.term != Fence::no_term; }
  /// For one more write, before the next renewal.
  [[nodiscard]] bool has_time() const { return now_() < renewed_ + (settings_.renew_deadline / 2); }
  [[nodiscard]] bool holds(const Roll& roll, const Duty& duty) const;
  [[nodiscard]] bool has_lost_a_lease(const Roll& roll) const;
  void remove_expired(Roll& roll);
  [[nodiscard]] Result<> check_partition_label(const Roll& roll) const;
  Result<> renew(Roll& roll, const Member& member, Instant start);
  [[nodiscard]] Holders plan(const Roll& roll, const Report& report) const;
  [[nodiscard]] Duties awaited(const Roll& roll, const Holders& planned) const;
  void hand_over(const Roll& roll, const Holders& planned, const Report& report);
  void take_free(const Roll& roll, const Holders& planned);
  void gain(const Duty& duty);
  void resign(std::string_view reason);
  void end_term();

  Leases& leases_;
  Settings settings_;
  std::string instance_;
  Fence& fence_;
  LeaseLock::Now now_;
  LeaseLock global_;

  Fence::Term terms_ = 1;  ///< The present one, or the next.
  std::string identity_ = identity_of(instance_, terms_);
  Mandate mandate_;
  Instant renewed_;
  std::map<std::string, LeaseAge> ages_;   ///< Of the members.
  std::map<Duty, std::uint64_t> dropped_;  ///< With the serial of the first mandate that lacks it.
  bool is_busy_ = false;
};

}  // namespace berth::peers
