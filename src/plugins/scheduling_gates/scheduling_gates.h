#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Keeps a pod out of the queue while it has a scheduling gate.
std::unique_ptr<Plugin> make_scheduling_gates(const api::Field& args);

}  // namespace berth::plugins
