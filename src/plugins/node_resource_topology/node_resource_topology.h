#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Keeps a pod off the nodes whose Topology Manager would reject it, and scores the NUMA zones that it would get.
std::unique_ptr<Plugin> make_node_resource_topology(const api::Field& args);

}  // namespace berth::plugins
