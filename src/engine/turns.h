#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <utility>

#include "engine/plugin.h"

namespace berth {

/// How pods of one priority share the turns. Without it, there is one lane.
struct Sharing {
  std::function<Lane(PodId)> lane;
  /// Of the pod's lane, as things stand. It is above zero.
  std::function<double(PodId)> weight;
  /// Told of each turn, before the pod has it.
  std::function<void()> on_turn;
};

/// The pods that are ready to be tried. Each lane has its own in rank order, and the lanes of the highest priority
/// take turns in proportion to their weights, by self-clocked fair queueing: a lane is due again 1/weight after the
/// last turn that anyone had. So none saves up turns while it is idle, and none waits for ever.
class Turns {
 public:
  explicit Turns(Sharing sharing) : sharing_(std::move(sharing)) {}

  /// Returns what erase() needs.
  Lane insert(PodId pod, const Rank& rank);
  void erase(PodId pod, const Rank& rank, Lane lane);
  /// Requires that there is one.
  PodId pop();

  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  struct Line {
    double due = 0;
    std::set<std::pair<Rank, PodId>> pods;
  };

  /// One priority.
  struct Band {
    double clock = 0;
    std::map<Lane, Line> lines;
    std::set<std::pair<double, Lane>> order;
  };

  Sharing sharing_;
  std::map<Rank::value_type, Band> bands_;
  std::size_t size_ = 0;
};

}  // namespace berth
