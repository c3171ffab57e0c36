#include "plugins/dynamic_resources/claim_holds.h"

#include <algorithm>

#include "base/string_map.h"

namespace berth {

std::uint64_t ClaimHolds::begin(const api::ResourceClaim& assumed, const Reservation& reservation,
                                const api::Consumer& consumer) {
  Hold& hold = holds_.try_emplace(reservation.claim, Hold{.stored = assumed}).first->second;
  if (reservation.allocates) {
    hold.stored.allocation.reset();
  }
  if (reservation.adds_consumer) {
    std::erase(hold.stored.consumers, consumer);
  }
  hold.allocation = assumed.allocation.value_or(api::Allocation());
  hold.consumers.push_back(consumer);
  hold.open_writes.insert(++writes_);
  return writes_;
}

std::optional<api::ResourceClaim> ClaimHolds::end(const std::string& key, std::uint64_t write,
                                                  const std::string& version) {
  Hold* hold = find_in(holds_, key);
  if (hold == nullptr || hold->open_writes.erase(write) == 0) {
    return std::nullopt;
  }
  hold->until = std::max(hold->until, version, api::is_older);
  return hold->stored;
}

void ClaimHolds::reapply(api::ResourceClaim& claim, bool exists) {
  Hold* hold = holds_.empty() ? nullptr : find_in(holds_, claim.meta.key());
  if (hold == nullptr) {
    return;
  }
  const bool is_being_made = hold->stored.meta.uid.empty();
  if (!exists || (!is_being_made && claim.meta.uid != hold->stored.meta.uid) ||
      (hold->open_writes.empty() && !api::is_older(claim.version, hold->until))) {
    holds_.erase(claim.meta.key());
    return;
  }
  hold->stored = claim;
  claim.allocation = claim.allocation.value_or(hold->allocation);
  std::ranges::copy_if(hold->consumers, std::back_inserter(claim.consumers),
                       [&](const api::Consumer& one) { return std::ranges::count(claim.consumers, one) == 0; });
}

}  // namespace berth
