#pragma once

#include <chrono>

namespace berth {

/// On a steady clock, which the scheduler never reads: its owner tells it the time.
using Instant = std::chrono::steady_clock::time_point;

}  // namespace berth
