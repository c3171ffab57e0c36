#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Sends a pod to the node group of its least trusted image. The tiers are the SchedulingPolicy's, so that the
/// webhook goes by the same.
std::unique_ptr<Plugin> make_image_trust(const api::Field& args);

}  // namespace berth::plugins
