#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Keeps a pod to the nodes that can reach its bound volumes, and finds or orders volumes for its other claims.
std::unique_ptr<Plugin> make_volume_binding(const api::Field& args);

}  // namespace berth::plugins
