#include "daemon/dispatcher.h"

#include <algorithm>

#include "base/ids.h"

namespace berth {
namespace {

constexpr std::size_t most_urgent = 64;
/// An event costs the API server as much as a binding, so the lesser lanes all but stop while there are bindings.
constexpr std::size_t most_lesser = 32;
constexpr std::size_t most_lesser_beside_urgent = 1;

}  // namespace

Dispatcher::Dispatcher(ApiClient& client, RateLimit limit, std::function<bool()> may_write)
    : client_(client),
      limit_{.qps = limit.qps, .burst = std::max(limit.burst, 1)},
      may_write_(std::move(may_write)),
      tokens_(limit_.burst),
      refilled_(ApiClient::Clock::now()) {}

void Dispatcher::submit(Lane lane, Job job) {
  lanes_.at(index(lane)).push_back(std::move(job));
  pump();
}

bool Dispatcher::is_idle() const {
  return urgent_in_flight_ + lesser_in_flight_ == 0 && std::ranges::all_of(lanes_, &std::deque<Job>::empty);
}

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

bool Dispatcher::has_room(Lane lane) const {
  if (lane == Lane::urgent) {
    return urgent_in_flight_ < most_urgent;
  }
  // Under a rate limit, a token spent here would be one that a binding then waits for.
  const bool must_yield = limit_.qps > 0 && !lanes_[index(Lane::urgent)].empty();
  return !must_yield && lesser_in_flight_ < (urgent_in_flight_ > 0 ? most_lesser_beside_urgent : most_lesser);
}

void Dispatcher::pump() {
  for (const Lane lane : {Lane::urgent, Lane::status, Lane::events}) {
    for (std::deque<Job>& jobs = lanes_.at(index(lane)); !jobs.empty() && has_room(lane) && take_token();) {
      Job job = std::move(jobs.front());
      jobs.pop_front();
      if (std::optional<HttpRequest> request = job.request()) {
        // Credentials or a connection may be so slow to come that the lease lapses first.
        request->is_wanted = [this] { return may_write_(); };
        ++(lane == Lane::urgent ? urgent_in_flight_ : lesser_in_flight_);
        send(lane, *request, std::move(job.done), 0);
      } else {
        tokens_ += 1;
      }
    }
  }
}

void Dispatcher::send(Lane lane, const HttpRequest& request, HttpClient::Callback done, unsigned refusals) {
  constexpr unsigned most_refusals = 10;
  if (!may_write_()) {
    client_.after(std::chrono::seconds(1),
                  [this, lane, request, done, refusals] { send(lane, request, done, refusals); });
    return;
  }
  client_.send(request, [this, lane, request, done = std::move(done), refusals](HttpResponse response) {
    if (response.status == 429 && refusals < most_refusals) {
      client_.retry(response, refusals,
                    [this, lane, request, done, refusals] { send(lane, request, done, refusals + 1); });
      return;
    }
    --(lane == Lane::urgent ? urgent_in_flight_ : lesser_in_flight_);
    done(std::move(response));
    pump();
  });
}

}  // namespace berth
