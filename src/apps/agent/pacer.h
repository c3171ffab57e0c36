#pragma once

#include <optional>

#include "apps/agent/probe.h"

namespace berth::agent {

/// With these defaults, 5,000 agents at rest write 83 times a second.
struct Pace {
  Seconds smoothing{30};  ///< The time constant of the moving average.
  Seconds heartbeat{60};
  Seconds least_gap{10};  ///< Between two writes, however much changes.
  double material_change = 0.05;
};

/// Smooths the measurements, and says when they are worth a write.
class Pacer {
 public:
  /// `phase`, from 0 to 1, moves the first heartbeat, so that agents that start together do not beat together.
  Pacer(Pace pace, double phase) : pace_(pace), lead_(pace.heartbeat * phase) {}

  void observe(Seconds now, const api::Signals& measured);
  [[nodiscard]] const api::Signals& smoothed() const { return smoothed_; }

  [[nodiscard]] bool is_due(Seconds now) const;
  /// After a failure the next attempt waits longer, up to a heartbeat.
  void note_write(Seconds now, bool succeeded);

 private:
  Pace pace_;
  Seconds lead_;
  api::Signals smoothed_;
  api::Signals published_;
  std::optional<Seconds> observed_;
  Seconds earliest_ = Seconds::min();
  Seconds latest_ = Seconds::min();
  Seconds pause_{};
};

}  // namespace berth::agent
