#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "io/kube/requests/event_requests.h"
#include "serve/api_writer/dispatcher.h"
#include "serve/telemetry/metrics.h"

namespace berth {

/// Writes events in the dispatcher's last flow, on the I/O thread. A failure that repeats is written once, and then
/// counted in its series: at once the second time, and afterwards at intervals. Past a bound, events are dropped.
class EventRecorder {
 public:
  EventRecorder(ApiClient& client, Dispatcher& dispatcher, Metrics& metrics, std::string instance);

  void record(PodEvent event);

 private:
  /// A pod's uid, and a digest of the note.
  using Key = std::pair<std::string, std::uint64_t>;

  struct Series {
    std::string namespace_name;
    std::string name;
    std::int64_t count = 1;
    std::int64_t written = 0;  ///< Zero until the event exists.
    bool is_queued = true;
    ApiClient::Clock::time_point last_seen;
  };

  void create(PodEvent event, std::string name, const std::optional<Key>& key, unsigned failures);
  void update(const Key& key);
  void sweep();

  ApiClient& client_;
  Dispatcher& dispatcher_;
  Metrics& metrics_;
  std::string instance_;
  std::map<Key, Series> series_;
  std::size_t waiting_ = 0;
  std::int64_t last_suffix_ = 0;
};

}  // namespace berth
