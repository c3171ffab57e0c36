#include "io/kube/api_client.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "api/decode/answer.h"
#include "base/text.h"

namespace berth {

using namespace std::chrono_literals;

std::string without_password(const std::string& url) { return url.substr(url.rfind('@') + 1); }

ApiClient::ApiClient(const ClusterAccess& access)
    : server_(without_password(access.endpoint.url)), http_(access.endpoint), credentials_(access, server_) {}

HttpResponse ApiClient::call(HttpRequest request) {
  HttpResponse answer;
  bool is_answered = false;
  send(std::move(request), [&](HttpResponse response) {
    answer = std::move(response);
    is_answered = true;
  });
  run_until([&] { return is_answered; });
  return answer;
}

void ApiClient::send(HttpRequest request, HttpClient::Callback done) {
  if (const Result<> refreshed = credentials_.refresh(http_); !refreshed) {
    spdlog::warn("{}", refreshed.error().message);
  }
  if (!request.body.empty() && request.headers.empty()) {
    request.headers.emplace_back("Content-Type: application/json");
  }
  if (std::ranges::none_of(request.headers, [](const std::string& header) { return header.starts_with("Accept:"); })) {
    request.headers.emplace_back("Accept: application/json");
  }
  request.headers.emplace_back("User-Agent: berth");
  if (!credentials_.token().empty()) {
    request.headers.push_back("Authorization: Bearer " + printable(credentials_.token()));
  }
  http_.send(std::move(request), [this, done = std::move(done)](HttpResponse response) {
    if (response.status == 401) {
      credentials_.distrust();
    }
    done(std::move(response));
  });
}

ApiClient::Clock::duration ApiClient::jittered(Clock::duration base, double spread) {
  return std::chrono::duration_cast<Clock::duration>(base * std::uniform_real_distribution(1.0, 1.0 + spread)(random_));
}

void ApiClient::retry(const HttpResponse& response, unsigned failures, Task task) {
  constexpr unsigned most_doublings = 5;
  const Clock::duration pause = response.retry_after ? std::min<Clock::duration>(*response.retry_after, 1min)
                                                     : 100ms * (1U << std::min(failures, most_doublings));
  after(jittered(pause, 0.5), std::move(task));
}

void ApiClient::post(Task task) {
  {
    const std::scoped_lock lock(posted_mutex_);
    posted_.push_back(std::move(task));
  }
  http_.wake();
}

void ApiClient::run_until(const std::function<bool()>& finished) {
  while (!finished()) {
    const Clock::duration idle = timers_.empty() ? 1s : timers_.begin()->first - Clock::now();
    http_.poll(std::chrono::ceil<std::chrono::milliseconds>(std::clamp<Clock::duration>(idle, 0s, 1s)));
    std::vector<Task> tasks;
    {
      const std::scoped_lock lock(posted_mutex_);
      tasks.swap(posted_);
    }
    for (const Clock::time_point now = Clock::now(); !timers_.empty() && timers_.begin()->first <= now;) {
      tasks.push_back(std::move(timers_.extract(timers_.begin()).mapped()));
    }
    for (const Task& task : tasks) {
      task();
    }
  }
}

void ApiClient::keep_probing() {
  // libcurl sends no HTTP/2 pings. Any answer will do, and a timeout makes the HTTP client drop its connections.
  after(10s, [this] { send({.path = "/version", .timeout = 15s}, [this](const HttpResponse&) { keep_probing(); }); });
}

}  // namespace berth
