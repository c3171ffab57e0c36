#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <set>

#include "scheduler/scheduling_loop.h"

namespace berth {

/// Keeps pods out of the queue while a twin that is ahead of them is refused. Twins differ only in name, so they would
/// be refused too. Otherwise each step of a rollout on a full cluster would try its whole surge again.
class WaitingTwins {
 public:
  WaitingTwins(SchedulingLoop& loop, const Scheduler& scheduler) : loop_(loop), scheduler_(scheduler) {}

  /// For a pod that has had its turn, and that is unschedulable as any twin of it would be.
  void note_refused(PodId pod);
  /// For a pod whose turn has ended in any other way, or that has been replaced or deleted.
  void forget(PodId pod);
  /// Puts all of them back in the queue, for a verdict of their own. Returns whether there were any.
  bool release();

 private:
  /// Of one shape.
  struct Line {
    std::optional<PodId> first;  ///< It is in the queue.
    std::set<std::pair<Rank, PodId>> others;
    std::size_t repeats = 0;  ///< Refusals of pods that had been refused before.
  };

  struct Place {
    std::uint64_t shape;
    Rank rank;
  };

  SchedulingLoop& loop_;
  const Scheduler& scheduler_;
  std::map<std::uint64_t, Line> lines_;
  absl::flat_hash_map<PodId, Place> refused_;
};

}  // namespace berth
