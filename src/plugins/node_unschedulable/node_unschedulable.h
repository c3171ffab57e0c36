#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Refuses cordoned nodes, unless the pod tolerates the cordon.
std::unique_ptr<Plugin> make_node_unschedulable(const api::Field& args);

}  // namespace berth::plugins
