#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Refuses nodes that would have more volumes of a CSI driver than their CSINode allows.
std::unique_ptr<Plugin> make_node_volume_limits(const api::Field& args);

}  // namespace berth::plugins
