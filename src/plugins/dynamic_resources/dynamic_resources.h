#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Keeps a pod to the nodes where its resource claims have devices or can get them, and allocates those.
std::unique_ptr<Plugin> make_dynamic_resources(const api::Field& args);

}  // namespace berth::plugins
