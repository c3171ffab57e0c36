#pragma once

#include "api/manifest.h"

namespace berth::operators {

/// Puts the parts of each custom resource in its place, and ties to them the pods, workloads and autoscalers that the
/// input has of theirs. Call once all the input is in.
void expand_custom_workloads(api::Input& input);

}  // namespace berth::operators
