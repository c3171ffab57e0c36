#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// nodeSelector and node affinity, with the affinity that a profile adds to all its pods.
std::unique_ptr<Plugin> make_node_affinity(const api::Field& args);

}  // namespace berth::plugins
