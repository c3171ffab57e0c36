#include "io/kube/lease_lock.h"

namespace berth {

void LeaseLock::observe(Lease lease) {
  age_.observe(lease, now_());
  lease_ = std::move(lease);
  is_current_ = true;
}

Result<> LeaseLock::write(const std::string& holder, std::chrono::seconds duration, const Amend& amend) {
  Lease changed = lease_;
  if (amend) {
    amend(changed);
  }
  changed.holder = holder;
  changed.duration = duration;
  is_current_ = false;
  Result<Lease> written = leases_.put(changed);
  BERTH_TRY(written);
  observe(std::move(*written));
  return {};
}

Result<bool> LeaseLock::try_hold(const std::string& identity, const Amend& amend) {
  if (lease_.holder != identity || !is_current_) {
    const Result<std::optional<Lease>> read = leases_.get(name_);
    BERTH_TRY(read);
    observe(read->value_or(Lease{.name = name_}));
  }
  if (!lease_.holder.empty() && lease_.holder != identity && now_() < age_.expiry()) {
    return false;
  }
  BERTH_TRY(write(identity, duration_, amend));
  return true;
}

Result<> LeaseLock::release(const std::string& identity) {
  return lease_.holder == identity && is_current_ ? write("", std::chrono::seconds(1)) : Result<>();
}

}  // namespace berth
