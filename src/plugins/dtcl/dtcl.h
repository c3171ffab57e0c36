#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Filters and scores by the expressions in a pod's berth.dev/require and berth.dev/prefer.
std::unique_ptr<Plugin> make_dtcl(const api::Field& args);

}  // namespace berth::plugins
