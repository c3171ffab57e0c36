#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Places the minMember pods of a PodGroup all at once, or none of them.
std::unique_ptr<Plugin> make_coscheduling(const api::Field& args);

}  // namespace berth::plugins
