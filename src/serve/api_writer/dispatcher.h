#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>

#include "io/kube/api_client.h"

namespace berth {

/// With no `qps`, only the requests in flight are bounded, and the server's flow control sets the pace.
struct RateLimit {
  double qps = 0;
  std::int32_t burst = 0;
};

/// Lets writes through to the API server a bounded number at a time, the urgent ones first.
/// A write that is answered 429 keeps its place in flight while it waits, which slows all the others too.
class Dispatcher {
 public:
  enum class Urgency : std::uint8_t { urgent, status, events };

  struct Job {
    /// Called when the job's turn has come. It returns nothing if the write is no longer wanted.
    std::function<std::optional<HttpRequest>()> request;
    HttpClient::Callback done;
  };

  /// Nothing is sent while `may_write` says no.
  Dispatcher(ApiClient& client, RateLimit limit, std::function<bool()> may_write);

  void submit(Urgency urgency, Job job);
  [[nodiscard]] bool is_idle() const;

 private:
  void pump();
  bool take_token();
  [[nodiscard]] bool has_room(Urgency urgency) const;
  void send(Urgency urgency, const HttpRequest& request, HttpClient::Callback done, unsigned refusals);

  ApiClient& client_;
  RateLimit limit_;
  std::function<bool()> may_write_;
  double tokens_;
  ApiClient::Clock::time_point refilled_;
  bool awaits_token_ = false;
  std::array<std::deque<Job>, 3> queues_;
  std::size_t urgent_in_flight_ = 0;
  std::size_t lesser_in_flight_ = 0;
};

}  // namespace berth
