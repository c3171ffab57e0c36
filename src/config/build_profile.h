#pragma once

#include "api/field.h"
#include "engine/profile.h"

namespace berth {

/// One item of `profiles`. Errors go to the field's Reading, and the result is then of no use.
Profile build_profile(const api::Field& field);

Profile build_default_profile();

}  // namespace berth
