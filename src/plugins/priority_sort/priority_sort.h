#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Queues pods by priority, then by age, then by arrival.
std::unique_ptr<Plugin> make_priority_sort(const api::Field& args);

}  // namespace berth::plugins
