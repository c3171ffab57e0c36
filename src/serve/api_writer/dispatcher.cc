#include "serve/api_writer/dispatcher.h"

#include <algorithm>

#include "base/ids.h"

namespace berth {
namespace {

constexpr std::size_t most_urgent = 64;
/// An event costs the API server as much as a binding, so the lesser writes all but stop while there are bindings.
constexpr std::size_t most_lesser = 32;
constexpr std::size_t most_lesser_beside_urgent = 1;

}  // namespace

Dispatcher::Dispatcher(ApiClient& client, RateLimit limit, std::function<bool()> may_write)
    : client_(client),
      limit_{.qps = limit.qps, .burst = std::max(limit.burst, 1)},
      may_write_(std::move(may_write)),
      tokens_(limit_.burst),
      refilled_(ApiClient::Clock::now()) {}

void Dispatcher::submit(Urgency urgency, Job job) {
  queues_.at(index(urgency)).push_back(std::move(job));
  pump();
}

bool Dispatcher::is_idle() const {
  return urgent_in_flight_ + lesser_in_flight_ == 0 && std::ranges::all_of(queues_, &std::deque<Job>::empty);
}

bool Dispatcher::take_token() {
  if (limit_.qps <= 0) {
    return true;
  }
  const ApiClient::Clock::time_point now = ApiClient::Clock::now();
  tokens_ = std::min<double>(
      limit_.burst,
      tokens_ + (std::chrono::duration<double>(now - std::exchange(refilled_, now)).count() * limit_.qps));
  if (tokens_ >= 1) {
    tokens_ -= 1;
    return true;
  }
  if (!std::exchange(awaits_token_, true)) {
    client_.after(std::chrono::ceil<ApiClient::Clock::duration>(
                      std::chrono::duration<double>(std::min((1 - tokens_) / limit_.qps, 60.0))),
                  [this] {
                    awaits_token_ = false;
                    pump();
                  });
  }
  return false;
}

bool Dispatcher::has_room(Urgency urgency) const {
  if (urgency == Urgency::urgent) {
    return urgent_in_flight_ < most_urgent;
  }
  // Under a rate limit, a token spent here would be one that a binding then waits for.
  const bool must_yield = limit_.qps > 0 && !queues_[index(Urgency::urgent)].empty();
  return !must_yield && lesser_in_flight_ < (urgent_in_flight_ > 0 ? most_lesser_beside_urgent : most_lesser);
}

void Dispatcher::pump() {
  for (const Urgency urgency : {Urgency::urgent, Urgency::status, Urgency::events}) {
    for (std::deque<Job>& jobs = queues_.at(index(urgency)); !jobs.empty() && has_room(urgency) && take_token();) {
      Job job = std::move(jobs.front());
      jobs.pop_front();
      if (std::optional<HttpRequest> request = job.request()) {
        // Credentials or a connection may be so slow to come that the lease lapses first.
        request->is_wanted = [this] { return may_write_(); };
        ++(urgency == Urgency::urgent ? urgent_in_flight_ : lesser_in_flight_);
        send(urgency, *request, std::move(job.done), 0);
      } else {
        tokens_ += 1;
      }
    }
  }
}

void Dispatcher::send(Urgency urgency, const HttpRequest& request, HttpClient::Callback done, unsigned refusals) {
  constexpr unsigned most_refusals = 10;
  if (!may_write_()) {
    client_.after(std::chrono::seconds(1),
                  [this, urgency, request, done, refusals] { send(urgency, request, done, refusals); });
    return;
  }
  client_.send(request, [this, urgency, request, done = std::move(done), refusals](HttpResponse response) {
    if (response.status == 429 && refusals < most_refusals) {
      client_.retry(response, refusals,
                    [this, urgency, request, done, refusals] { send(urgency, request, done, refusals + 1); });
      return;
    }
    --(urgency == Urgency::urgent ? urgent_in_flight_ : lesser_in_flight_);
    done(std::move(response));
    pump();
  });
}

}  // namespace berth
