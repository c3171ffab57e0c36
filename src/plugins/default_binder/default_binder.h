#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Binds a pod through the API server.
std::unique_ptr<Plugin> make_default_binder(const api::Field& args);

}  // namespace berth::plugins
