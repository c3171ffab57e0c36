#pragma once

#include "api/instance_type.h"

namespace berth {

/// A CSV with a row for each instance type, or for each type and zone. docs/prices.md has its columns.
/// An error or a warning begins with its line.
Result<std::vector<api::InstanceType>> read_type_table(std::string_view text, std::vector<std::string>& warnings);

}  // namespace berth
