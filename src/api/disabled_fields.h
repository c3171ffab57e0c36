#pragma once

#include <vector>

#include "api/features.h"
#include "api/objects.h"

namespace berth::api {

struct DisabledField {
  std::string_view name;  ///< In words, as in "spec.resources".
  Feature feature;
  bool is_refused = false;  ///< By the API server. It drops the others without a word.
};

/// Takes from an object what its cluster has turned off, so that nothing further on has to ask. Returns the fields that
/// its author would miss.
std::vector<DisabledField> drop_disabled_fields(Object& object, const Features& features);
/// Those same fields, with the object left as it is.
std::vector<DisabledField> disabled_fields(const Object& object, const Features& features);

}  // namespace berth::api
