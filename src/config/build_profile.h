#pragma once

#include "api/decode/field.h"
#include "plugins/registry.h"

namespace berth {

/// From one item of `profiles`. Errors go to the field's DecodeContext.
Profile build_profile(const api::Field& field, const plugins::Registry& registry, const Handle& handle);

}  // namespace berth
