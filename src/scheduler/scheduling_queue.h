#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/instant.h"
#include "framework/cluster_event.h"
#include "scheduler/fair_queue.h"

namespace berth {

/// The wait after a failed attempt doubles from the first of these up to the second.
struct Backoff {
  std::chrono::seconds initial{1};
  std::chrono::seconds longest{10};
};

/// The pods that wait for a decision. Each is in one of five places: gated; active, until its turn; unschedulable,
/// until a change that could help it; woken by such a change, until it is due or no pod is active; or backing off after
/// an error, until it is due.
class SchedulingQueue {
 public:
  /// How often pods have entered its places, by what brought them.
  struct Traffic {
    std::uint64_t added = 0;     ///< Made active before any attempt.
    std::uint64_t hastened = 0;  ///< Made active out of turn, after one.
    std::uint64_t gated = 0;
    std::uint64_t unschedulable = 0;
    std::uint64_t backed_off = 0;
    std::uint64_t released = 0;
    std::uint64_t popped_early = 0;
    std::map<ClusterEvent, std::uint64_t> woken;
  };

  explicit SchedulingQueue(Backoff backoff, FairSharePolicy* policy = nullptr)
      : backoff_(backoff), policy_(policy), active_(policy), woken_(policy) {}

  /// Makes the pod active, wherever it was.
  void push(PodId pod, const Rank& rank);
  /// Takes out the first active pod. The queue remembers its attempts until it is removed.
  std::optional<PodId> pop();
  /// The same for the first woken pod, although its back-off is not over.
  std::optional<PodId> pop_woken();
  /// The same for a pod that was tried out of turn, wherever it was.
  void take(PodId pod) { ++take_out(pod).attempts; }
  /// After a failed attempt at `now`. Pods with the same `signature` and `requeue_on` are woken together.
  void add_unschedulable(PodId pod, const EventSet& requeue_on, Instant now, std::uint64_t signature = 0);
  /// The same, for a failure that only time can cure.
  void back_off(PodId pod, const Rank& rank, Instant now);
  /// Sets the pod aside until it is pushed.
  void gate(PodId pod);
  void remove(PodId pod);
  /// Those that are not gated, in no particular order.
  [[nodiscard]] std::vector<PodId> pods() const;

  /// The time at which pods become active from now on.
  void set_time(Instant now) { now_ = now; }

  /// Wakes the unschedulable pods that the event could help. A `hint` has the last word, and is asked about one pod for
  /// each signature.
  void notify(const ClusterEvent& event, const std::function<bool(PodId)>& hint = {});
  /// Makes active the pods whose back-off is over.
  void release(Instant now);
  /// Makes active the woken pods of a higher priority than this rank's, for a pod that skips its own back-off.
  void release_ahead_of(const Rank& rank);
  [[nodiscard]] std::optional<Instant> next_release() const;

  [[nodiscard]] std::size_t active() const { return active_.size(); }
  [[nodiscard]] std::size_t woken() const { return woken_.size(); }
  /// With those that are woken.
  [[nodiscard]] std::size_t backing_off() const { return backing_off_.size(); }
  [[nodiscard]] std::size_t unschedulable() const { return unschedulable_count_; }
  [[nodiscard]] std::size_t gated() const { return gated_; }
  [[nodiscard]] std::uint32_t attempts(PodId pod) const {
    return index(pod) < entries_.size() ? entries_[index(pod)].attempts : 0;
  }
  /// When a pod that the queue knows last became active.
  [[nodiscard]] Instant active_since(PodId pod) const { return entries_[index(pod)].active_since; }
  [[nodiscard]] const Backoff& backoff() const { return backoff_; }
  [[nodiscard]] const Traffic& traffic() const { return traffic_; }

 private:
  enum class Place : std::uint8_t { outside, gated, active, unschedulable, woken, backing_off };

  /// By what could help them, and then by their signatures.
  using UnschedulablePods = std::map<EventSet, std::map<std::uint64_t, std::set<PodId>>>;

  struct Entry {
    Rank rank{};
    Flow flow{};  ///< While it is active or woken.
    std::uint64_t signature = 0;
    Instant due;
    Instant active_since;
    std::uint32_t attempts = 0;
    UnschedulablePods::iterator group;  ///< While it is unschedulable.
    Place place = Place::outside;
  };

  Entry& take_out(PodId pod);
  void put(PodId pod, Place place);
  void follow_flows();
  void note_failure(PodId pod, Instant now);
  void wake(const std::vector<PodId>& pods);

  Backoff backoff_;
  FairSharePolicy* policy_;
  std::uint64_t flow_version_ = 0;
  Instant now_;
  Traffic traffic_;
  std::size_t gated_ = 0;
  std::size_t unschedulable_count_ = 0;
  std::vector<Entry> entries_;
  FairQueue active_;
  FairQueue woken_;
  std::set<std::pair<Instant, PodId>> backing_off_;
  UnschedulablePods unschedulable_;
};

}  // namespace berth
