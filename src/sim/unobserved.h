#pragma once

#include "api/manifest.h"

namespace berth {

/// Adds an applied copy of each workload in a dump whose controller has yet to act on its spec, as is so when the dump
/// has been edited, when the API server refuses its pods, or when an autoscaler's bounds have moved past it.
void apply_unobserved_specs(api::Input& input);

}  // namespace berth
