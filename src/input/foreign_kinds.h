#pragma once

#include "api/field.h"

namespace berth {

/// Looks at an object of a kind that berth does not read. If it would make pods, or is a mistake for a kind that
/// berth does read, a warning or an error goes to its Reading.
void check_foreign_object(const api::Reading& reading, const api::Field& object, std::string_view kind,
                          std::string_view api_version);

}  // namespace berth
