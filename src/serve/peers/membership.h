#pragma once

#include <map>
#include <string>

#include "io/kube/lease_lock.h"
#include "serve/peers/lease_forms.h"
#include "serve/peers/share_out.h"

namespace berth::peers {

/// One peer's part in sharing the shard leases out. It has no thread, and is given its clock.
///
/// A shard lease changes hands in one of two ways. Its holder's member lease expires and is deleted, after which anyone
/// may take it. Or a member awaits it: the holder drops it from its assignment, and deletes its lease once the
/// scheduler has no write on its way under it.
class Membership {
 public:
  /// `instance` is unique to the process. The membership moves `fence`.
  Membership(Leases& leases, Settings settings, std::string instance, Fence& fence, LeaseLock::Now now);

  /// Reads the leases and writes those that need it. Call each retry period, and more often while is_busy().
  Result<> step(const Report& report);
  /// Frees all shard leases at once. Only safe if no write can still be on its way.
  Result<> leave();

  [[nodiscard]] const Assignment& assignment() const { return assignment_; }
  /// Whether a shard lease is about to change hands.
  [[nodiscard]] bool is_busy() const { return is_busy_; }

 private:
  using Instant = Fence::Clock::time_point;

  [[nodiscard]] bool is_member() const { return assignment_.term != Fence::no_term; }
  /// For one more write, before the next renewal.
  [[nodiscard]] bool has_time() const { return now_() < renewed_ + (settings_.renew_deadline / 2); }
  [[nodiscard]] bool holds(const LeaseList& roll, const ShardLease& shard_lease) const;
  [[nodiscard]] bool has_lost_a_lease(const LeaseList& roll) const;
  void remove_expired(LeaseList& roll);
  [[nodiscard]] Result<> check_partition_label(const LeaseList& roll) const;
  Result<> renew(LeaseList& roll, const Member& member, Instant start);
  [[nodiscard]] Holders plan(const LeaseList& roll, const Report& report) const;
  [[nodiscard]] ShardLeases awaited(const LeaseList& roll, const Holders& planned) const;
  void hand_over(const LeaseList& roll, const Holders& planned, const Report& report);
  void take_free(const LeaseList& roll, const Holders& planned);
  void gain(const ShardLease& shard_lease);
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
  Assignment assignment_;
  Instant renewed_;
  std::map<std::string, LeaseAge> ages_;         ///< Of the members.
  std::map<ShardLease, std::uint64_t> dropped_;  ///< With the serial of the first assignment that lacks it.
  bool is_busy_ = false;
};

}  // namespace berth::peers
