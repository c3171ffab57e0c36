#include "serve/api_writer/event_recorder.h"

#include <spdlog/spdlog.h>

#include "base/stable_hash.h"
#include "base/string_map.h"

namespace berth {
namespace {

using namespace std::chrono_literals;
using Clock = ApiClient::Clock;

constexpr std::size_t most_waiting = 50'000;
constexpr std::size_t most_series = 50'000;
constexpr auto sweep_interval = 1min;
/// Longer than the queue's own flush, so that a pod which stays Pending keeps its series.
constexpr auto series_lifetime = 6min;

}  // namespace

EventRecorder::EventRecorder(ApiClient& client, Dispatcher& dispatcher, Metrics& metrics, std::string instance)
    : client_(client), dispatcher_(dispatcher), metrics_(metrics), instance_(std::move(instance)) {
  client_.after(sweep_interval, [this] { sweep(); });
}

void EventRecorder::record(PodEvent event) {
  std::optional<Key> key;
  if (event.reason == PodEvent::Reason::failed_scheduling) {
    key = {event.pod.uid, stable_hash(0, event.note)};
  }
  if (Series* series = key ? find_in(series_, *key) : nullptr) {
    series->last_seen = Clock::now();
    if (++series->count == 2) {
      update(*key);
    }
    return;
  }
  if (waiting_ >= most_waiting) {
    metrics_.count(Metrics::Count::event_dropped);
    return;
  }
  constexpr std::size_t longest_stem = 230;
  last_suffix_ = std::max<std::int64_t>(last_suffix_ + 1, std::chrono::system_clock::now().time_since_epoch() / 1ns);
  const std::string stem = event.pod.name.substr(0, event.pod.name.find_last_not_of(".-", longest_stem) + 1);
  std::string name = fmt::format("{}.{:x}", stem, last_suffix_);
  if (key && series_.size() < most_series) {
    series_[*key] = {.namespace_name = event.pod.namespace_name, .name = name, .last_seen = Clock::now()};
  } else {
    key.reset();
  }
  ++waiting_;
  create(std::move(event), std::move(name), key, 0);
}

void EventRecorder::create(PodEvent event, std::string name, const std::optional<Key>& key, unsigned failures) {
  constexpr unsigned most_failures = 12;
  const auto shared = std::make_shared<std::pair<PodEvent, std::string>>(std::move(event), std::move(name));
  const auto done = [this, shared, key, failures](const HttpResponse& response) {
    if (is_transient(response) && failures < most_failures) {
      client_.retry(response, failures,
                    [this, shared, key, failures] { create(shared->first, shared->second, key, failures + 1); });
      return;
    }
    --waiting_;
    const bool exists = response.ok() || response.status == 409;  // An earlier try got through.
    metrics_.count(exists ? Metrics::Count::event_written : Metrics::Count::event_dropped);
    if (!exists) {
      spdlog::warn("cannot record an event for {}: {}", shared->first.pod.key(), describe_failure(response));
    }
    if (Series* series = key ? find_in(series_, *key) : nullptr; series != nullptr && exists) {
      series->written = 1;
      series->is_queued = false;
      update(*key);
    } else if (series != nullptr) {
      series_.erase(*key);
    }
  };
  dispatcher_.submit(
      Dispatcher::Urgency::events,
      {.request = [this, shared] { return create_event(shared->first, shared->second, instance_); }, .done = done});
}

void EventRecorder::update(const Key& key) {
  Series& series = series_.at(key);
  if (series.count == series.written || std::exchange(series.is_queued, true)) {
    return;
  }
  const auto request = [this, key] {
    Series& current = series_.at(key);
    current.written = current.count;
    return update_series(current.namespace_name, current.name, current.count);
  };
  const auto done = [this, key](const HttpResponse& response) {
    series_.at(key).is_queued = false;
    if (response.status == 404) {  // Events expire. The next failure starts a new one.
      series_.erase(key);
    }
  };
  dispatcher_.submit(Dispatcher::Urgency::events, {.request = request, .done = done});
}

void EventRecorder::sweep() {
  for (const auto& [key, series] : series_) {
    update(key);
  }
  std::erase_if(series_, [now = Clock::now()](const auto& entry) {
    return !entry.second.is_queued && now - entry.second.last_seen > series_lifetime;
  });
  client_.after(sweep_interval, [this] { sweep(); });
}

}  // namespace berth
