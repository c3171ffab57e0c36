#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "engine/changes.h"
#include "engine/turns.h"

namespace berth {

/// The queue reads no clock: its owner tells it the time.
using Instant = std::chrono::steady_clock::time_point;

/// The wait after a failed attempt doubles from the first of these up to the second.
struct Backoff {
  std::chrono::seconds initial{1};
  std::chrono::seconds longest{10};
};

/// The pods that wait for a decision. Each is in one of four places: gated; active, until its turn; parked, until a
/// change that could help it; or backing off, woken but not yet due.
class Queue {
 public:
  explicit Queue(Backoff backoff, Sharing sharing = {}) : backoff_(backoff), active_(std::move(sharing)) {}

  /// Makes the pod active, wherever it was.
  void push(PodId pod, const Rank& rank);
  /// Takes out the first active pod. The queue remembers its attempts until it is removed.
  std::optional<PodId> pop();
  /// The same for a pod that was tried out of turn, wherever it was.
  void take(PodId pod) { ++take_out(pod).attempts; }
  /// After a failed attempt at `now`.
  void park(PodId pod, Changes helped_by, Instant now);
  /// The same, for a failure that only time can cure.
  void back_off(PodId pod, const Rank& rank, Instant now);
  /// Sets the pod aside until it is pushed.
  void gate(PodId pod) { put(pod, Place::gated); }
  void remove(PodId pod);

  /// Call when pods may have changed their lanes.
  void reassign_lanes();

  /// Wakes the parked pods that these changes could help.
  void notify(Changes changes);
  /// Makes active the woken pods whose back-off is over.
  void release(Instant now);
  [[nodiscard]] std::optional<Instant> next_release() const;

  [[nodiscard]] std::size_t active() const { return active_.size(); }
  [[nodiscard]] std::size_t backing_off() const { return backing_off_.size(); }
  [[nodiscard]] std::size_t parked() const;
  [[nodiscard]] std::size_t gated() const { return gated_; }
  [[nodiscard]] std::uint32_t attempts(PodId pod) const {
    return index(pod) < entries_.size() ? entries_[index(pod)].attempts : 0;
  }

 private:
  enum class Place : std::uint8_t { outside, gated, active, parked, backing_off };

  struct Entry {
    Rank rank{};
    Lane lane{};  ///< While it is active.
    Instant due;
    std::uint32_t attempts = 0;
    Changes helped_by = Changes::none;
    Place place = Place::outside;
  };

  Entry& take_out(PodId pod);
  void put(PodId pod, Place place);
  void note_failure(PodId pod, Instant now);

  Backoff backoff_;
  std::size_t gated_ = 0;
  std::vector<Entry> entries_;
  Turns active_;
  std::set<std::pair<Instant, PodId>> backing_off_;
  std::map<Changes, std::set<PodId>> parked_;
};

}  // namespace berth
