#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Keeps a pod to the zones and regions that its volumes are labelled with.
std::unique_ptr<Plugin> make_volume_zone(const api::Field& args);

}  // namespace berth::plugins
