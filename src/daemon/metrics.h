#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "engine/queue.h"

namespace berth {

/// The daemon's Prometheus metrics. Any thread may call render() and record_event(); the rest belongs to the thread
/// that owns the state.
class Metrics {
 public:
  using Seconds = std::chrono::duration<double>;

  explicit Metrics(const std::string& lease_name);
  ~Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;

  void record_decision(Seconds duration, std::size_t victims);
  /// `result` is of static lifetime.
  void record_result(std::string_view profile, std::string_view result);
  void record_event(bool written);
  /// Time spent in adding a pod to the state and its indexes, or removing one.
  void record_indexing(Seconds duration);
  void record_state(const Queue& queue, const Contest& contest, bool is_leading);

  [[nodiscard]] std::string render() const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace berth
