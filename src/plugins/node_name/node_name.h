#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Refuses every node but the one that a pod names.
std::unique_ptr<Plugin> make_node_name(const api::Field& args);

}  // namespace berth::plugins
