#include "daemon/dispatcher.h"

#include <algorithm>

#include "base/ids.h"

namespace berth {
namespace {

/// By lane. The lesser lanes leave room, so that a binding never waits for a place behind them.
constexpr std::array<std::size_t, 2> most_in_flight{64, 16};

}  // namespace

Dispatcher::Dispatcher(ApiClient& client, RateLimit limit)
    : client_(client),
      limit_{.qps = limit.qps, .burst = std::max(limit.burst, 1)},
      tokens_(limit_.burst),
      refilled_(ApiClient::Clock::now()) {}

void Dispatcher::submit(Lane lane, Job job) {
  lanes_.at(index(lane)).push_back(std::move(job));
  pump();
}

bool Dispatcher::is_idle() const { return in_flight_ == 0 && std::ranges::all_of(lanes_, &std::deque<Job>::empty); }

bool Dispatcher::take_token() {
  if (limit_.qps <= 0) {
    return true;
  }
  using Seconds = std::chrono::duration<double>;
  const ApiClient::Clock::time_point now = ApiClient::Clock::now();
  tokens_ =
      std::min<double>(limit_.burst, tokens_ + (Seconds(now - std::exchange(refilled_, now)).count() * limit_.qps));
  if (tokens_ >= 1) {
    tokens_ -= 1;
    return true;
  }
  if (!std::exchange(awaits_token_, true)) {
    client_.after(std::chrono::ceil<ApiClient::Clock::duration>(Seconds(std::min((1 - tokens_) / limit_.qps, 60.0))),
                  [this] {
                    awaits_token_ = false;
                    pump();
                  });
  }
  return false;
}

void Dispatcher::pump() {
  for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
    for (std::deque<Job>& jobs = lanes_.at(lane); !jobs.empty();) {
      if (in_flight_ >= most_in_flight.at(lane) || !take_token()) {
        return;
      }
      Job job = std::move(jobs.front());
      jobs.pop_front();
      if (const std::optional<HttpRequest> request = job.request()) {
        ++in_flight_;
        send(*request, std::move(job.done), 0);
      } else {
        tokens_ += 1;
      }
    }
  }
}

void Dispatcher::send(const HttpRequest& request, HttpClient::Callback done, unsigned refusals) {
  constexpr unsigned most_refusals = 10;
  client_.send(request, [this, request, done = std::move(done), refusals](HttpResponse response) {
    if (response.status == 429 && refusals < most_refusals) {
      client_.retry(response, refusals, [this, request, done, refusals] { send(request, done, refusals + 1); });
      return;
    }
    --in_flight_;
    done(std::move(response));
    pump();
  });
}

}  // namespace berth
