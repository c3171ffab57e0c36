#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Refuses nodes where a host port of the pod's is taken.
std::unique_ptr<Plugin> make_node_ports(const api::Field& args);

}  // namespace berth::plugins
