#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Takes region, zone and rack as one path: it refuses a path with a gap or outside the pod's berth.dev/topology, and
/// scores by the hops to the pods of its berth.dev/near.
std::unique_ptr<Plugin> make_topology_hierarchy(const api::Field& args);

}  // namespace berth::plugins
