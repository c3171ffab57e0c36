#pragma once

#include "advice/survive/survive.h"

namespace berth {

/// What one process tells another of an outage that it has played.
std::string to_message(const Outage& outage);
Outage outage_from(std::string_view message);

}  // namespace berth
