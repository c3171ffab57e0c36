#pragma once

#include <map>
#include <set>
#include <string>

#include "plugins/dynamic_resources/devices.h"

namespace berth {

/// The claims that `serve` assumes to have devices, each until its writes have ended and the watch has caught up with
/// them.
class ClaimHolds {
 public:
  /// What one pod's reservation has changed of a claim.
  struct Reservation {
    std::string claim;
    bool allocates = false;  ///< It had no devices before.
    bool adds_consumer = false;
  };

  /// For a write that is about to be sent. `assumed` is the claim as the state has it. Returns what end() needs.
  std::uint64_t begin(const api::ResourceClaim& assumed, const Reservation& reservation, const api::Consumer& consumer);
  /// For a write that has ended at this version of the claim. Returns the claim as the watch last had it, which is to
  /// be stored again, unless it is no longer held.
  std::optional<api::ResourceClaim> end(const std::string& key, std::uint64_t write, const std::string& version);
  /// Adds what is still assumed to a claim from the watch, or else ends its hold.
  void reapply(api::ResourceClaim& claim, bool exists);

 private:
  struct Hold {
    api::ResourceClaim stored;  ///< As the watch last had it.
    api::Allocation allocation;
    std::vector<api::Consumer> consumers;
    std::set<std::uint64_t> open_writes;
    std::string until;  ///< A resourceVersion.
  };

  std::map<std::string, Hold> holds_;
  std::uint64_t writes_ = 0;
};

}  // namespace berth
