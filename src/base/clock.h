#pragma once

#include <chrono>
#include <cstdint>

namespace berth {

/// Seconds since 1970. Only the layers that do I/O may ask.
inline std::int64_t time_of_day() { return std::chrono::system_clock::to_time_t(std::chrono::system_clock::now()); }

}  // namespace berth
