#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Finds the node where evicting less important pods does the least harm.
std::unique_ptr<Plugin> make_default_preemption(const api::Field& args);

}  // namespace berth::plugins
