#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Prefers nodes that already hold the pod's images.
std::unique_ptr<Plugin> make_image_locality(const api::Field& args);

}  // namespace berth::plugins
