#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

/// Pod affinity and anti-affinity: the pod's own terms, and those of running pods that point at it.
std::unique_ptr<Plugin> make_inter_pod_affinity(const api::Field& args);

}  // namespace berth::plugins
