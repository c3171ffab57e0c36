#pragma once

#include <pthread.h>

#include <csignal>
#include <functional>
#include <thread>

namespace berth {

/// Calls a function, on a thread of its own, at the first SIGTERM or SIGINT, or else when it is destroyed.
/// Make it before any other thread, so that they all inherit the blocking of those signals.
class StopSignal {
 public:
  explicit StopSignal(std::function<void()> on_signal) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
    thread_ = std::jthread([signals, on_signal = std::move(on_signal)] {
      int received = 0;
      sigwait(&signals, &received);
      on_signal();
    });
  }

  ~StopSignal() { pthread_kill(thread_.native_handle(), SIGINT); }
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;

 private:
  std::jthread thread_;
};

}  // namespace berth
