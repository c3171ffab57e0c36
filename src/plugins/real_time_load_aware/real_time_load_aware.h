#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Favours nodes that stay under a target of real load with the pod on them, and refuses those past a threshold.
std::unique_ptr<Plugin> make_real_time_load_aware(const api::Field& args);

}  // namespace berth::plugins
