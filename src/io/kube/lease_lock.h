#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "io/kube/leases.h"

namespace berth {

/// A Lease, taken and renewed by client-go's rules, so that berth and kube-scheduler can contend for one lock.
class LeaseLock {
 public:
  using Amend = std::function<void(Lease&)>;
  using Now = std::function<LeaseAge::Clock::time_point()>;

  LeaseLock(Leases& leases, std::string name, std::chrono::seconds duration, Now now)
      : leases_(leases), name_(std::move(name)), duration_(duration), now_(std::move(now)) {}

  /// Takes or renews the lease. False if another holds it. `amend` may change the annotations that are written; it sees
  /// the lease with its last holder.
  Result<bool> try_hold(const std::string& identity, const Amend& amend = {});
  /// Lets the next holder in at once, if the lease is this one's.
  Result<> release(const std::string& identity);

  /// As it was last read or written.
  [[nodiscard]] const Lease& lease() const { return lease_; }
  [[nodiscard]] const std::string& holder() const { return lease_.holder; }

 private:
  Result<> write(const std::string& holder, std::chrono::seconds duration, const Amend& amend = {});
  void observe(Lease lease);

  Leases& leases_;
  std::string name_;
  std::chrono::seconds duration_;
  Now now_;
  Lease lease_;
  bool is_current_ = false;  ///< No write has failed since the lease was read.
  LeaseAge age_;
};

}  // namespace berth
