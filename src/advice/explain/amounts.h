#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/wide.h"

/// Amounts as people say them. What is needed is rounded up and what is free down, so that the two never read alike.
namespace berth {

enum class Rounding : std::uint8_t { down, nearest, up };

/// "4.3" of CPU, "23.3 GiB" of memory.
std::string spoken_number(std::string_view resource, Wide amount, Rounding rounding = Rounding::down);
/// "7 CPUs", "12 GiB of memory", "1 GPU".
std::string spoken_need(std::string_view resource, Wide amount);
/// "CPU", "memory", "GPU".
std::string_view spoken_name(std::string_view resource);

}  // namespace berth
