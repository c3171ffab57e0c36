#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Refuses nodes with a hard taint that the pod does not tolerate, and avoids those with a soft one.
std::unique_ptr<Plugin> make_taint_toleration(const api::Field& args);

}  // namespace berth::plugins
