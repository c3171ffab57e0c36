#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Queues pods by priority, then by QoS class, then by a label of the business's own, then by age and arrival.
std::unique_ptr<Plugin> make_real_time_sort(const api::Field& args);

}  // namespace berth::plugins
