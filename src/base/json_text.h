#pragma once

#include <absl/time/clock.h>

#include <nlohmann/json.hpp>
#include <string>

/// For the few files that write JSON for a server.
namespace berth {

using Json = nlohmann::json;

inline std::string text_of(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

/// The time of day, as a Time or a MicroTime of the API.
inline std::string timestamp(absl::Time when = absl::Now()) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ", when, absl::UTCTimeZone());
}
inline std::string micro_timestamp() {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone());
}

}  // namespace berth
