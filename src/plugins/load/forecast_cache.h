#pragma once

#include <cstdint>

#include "base/slot_cache.h"
#include "plugins/load/forecast.h"

namespace berth {

/// What a plugin works out for each node from a Forecast and one pod's estimate. It is kept for each estimate, and
/// worked out again only for the nodes that have changed.
template <typename Column>
class ForecastCache {
 public:
  /// `refresh` is given the blocks to work out, and the column, which it must first bring to the nodes' capacity.
  /// The result is valid until the next call.
  template <typename Refresh>
  const Column& lookup(const ClusterState& cluster, const Forecast& forecast, const Use& added,
                       const Refresh& refresh) {
    auto [entry, hit] = cache_.lookup(added, forecast.epoch());
    entry.seen = hit ? entry.seen : 0;
    refresh(cluster.resources().catch_up(entry.seen), entry.column);
    return entry.column;
  }

 private:
  struct Entry {
    std::uint64_t seen = 0;
    Column column;
  };

  SlotCache<Use, Entry> cache_{512};
};

}  // namespace berth
