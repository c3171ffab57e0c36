#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <string_view>

#include "engine/queue.h"

namespace berth {

/// The daemon's Prometheus metrics. Any thread may call render(); the rest belongs to the thread that owns the state.
class Metrics {
 public:
  using Seconds = std::chrono::duration<double>;

  Metrics();
  ~Metrics();
  Metrics(const Metrics&) = delete;
  Metrics& operator=(const Metrics&) = delete;

  void record_attempt(std::string_view profile, bool scheduled, Seconds duration);
  /// Time spent in taking a change to a pod into the state and its indexes.
  void record_pod_update(Seconds duration);
  void record_queue(const Queue& queue);

  [[nodiscard]] std::string render() const;

 private:
  struct Families;
  std::unique_ptr<Families> families_;
};

}  // namespace berth
