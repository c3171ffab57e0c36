#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <mutex>
#include <random>
#include <string>
#include <vector>

#include "io/http/http_client.h"
#include "io/kube/credentials.h"

namespace berth {

/// An authenticated connection to an API server, and the event loop of the one thread that does all I/O with it.
/// Only post() may be called from other threads.
class ApiClient {
 public:
  using Task = std::function<void()>;
  using Clock = std::chrono::steady_clock;

  explicit ApiClient(const ClusterAccess& access);

  /// Gets the first credentials, so that a mistake in them is an error at the start rather than a 401 later.
  Result<> authenticate() { return credentials_.refresh(http_); }

  /// Sends once; retrying is the caller's business. A body is JSON unless a header says otherwise.
  void send(HttpRequest request, HttpClient::Callback done);
  /// So that the server works on what was sent while this thread is busy. See HttpClient::flush().
  void flush() { http_.flush(); }
  /// Sends, and runs the loop until the answer is there. Not for use from within the loop.
  HttpResponse call(HttpRequest request);
  void after(Clock::duration delay, Task task) { timers_.emplace(Clock::now() + delay, std::move(task)); }
  /// Runs `task` after what the response's Retry-After asks or, without one, a pause that doubles with each of
  /// `failures` up to a limit. Both have jitter.
  void retry(const HttpResponse& response, unsigned failures, Task task);
  /// Between `base` and `1 + spread` times that.
  Clock::duration jittered(Clock::duration base, double spread);

  /// Runs `task` on the loop's thread, soon.
  void post(Task task);

  /// Runs the loop until `finished` says so, which is asked after each turn.
  void run_until(const std::function<bool()>& finished);

  /// From now on asks the server for a sign of life at intervals, so that a silent connection is noticed and dropped.
  void keep_probing();

  [[nodiscard]] const std::string& server() const { return server_; }

 private:
  std::string server_;
  HttpClient http_;
  Credentials credentials_;
  std::multimap<Clock::time_point, Task> timers_;
  std::mutex posted_mutex_;
  std::vector<Task> posted_;
  std::minstd_rand random_{std::random_device()()};
};

/// A URL without any user and password, for showing.
std::string without_password(const std::string& url);

}  // namespace berth
