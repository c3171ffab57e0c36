#pragma once

#include <chrono>
#include <functional>
#include <string_view>

namespace berth {

/// How long to wait for the cluster.
struct Patience {
  std::chrono::milliseconds timeout{};
  std::function<bool()> is_interrupted = [] { return false; };
};

/// The pauses between looks at the cluster. They grow, and the timeout counts from construction.
class Poller {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Poller(Patience patience) : patience_(std::move(patience)), deadline_(Clock::now() + patience_.timeout) {}

  /// Pauses. False if the time is up, or the process has been told to stop.
  bool wait();
  /// Which of those it was, as the start of a sentence.
  [[nodiscard]] std::string_view ending() const {
    return patience_.is_interrupted() ? "when berth was interrupted" : "at the end of the timeout";
  }

 private:
  Patience patience_;
  Clock::time_point deadline_;
  std::chrono::milliseconds pause_{100};
};

/// Sleeps. False, and sooner, if the process is told to stop.
bool sleep_unless(std::chrono::milliseconds length, const std::function<bool()>& is_interrupted);

/// For small writes and for undoing, which an interruption must not cut short.
inline constexpr std::chrono::seconds retry_timeout{30};

}  // namespace berth
