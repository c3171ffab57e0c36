#pragma once

#include <optional>

#include "advice/patches/json.h"
#include "api/custom_workload.h"

namespace berth::patches {

/// The RFC 6902 operations on a custom resource that do what `patch` does to a part's pod template, from whose root
/// its paths start. Nothing if the custom resource has no place for some of it.
std::optional<Json> patch_for_part(const api::Part& part, const Json& patch);

}  // namespace berth::patches
