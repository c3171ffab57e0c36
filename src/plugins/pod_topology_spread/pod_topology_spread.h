#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Topology spread constraints: the pod's own or, for a pod without any, the profile's defaults.
std::unique_ptr<Plugin> make_pod_topology_spread(const api::Field& args);

}  // namespace berth::plugins
