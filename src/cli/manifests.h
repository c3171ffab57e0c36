#pragma once

#include <nlohmann/json_fwd.hpp>
#include <vector>

#include "base/error.h"

namespace berth::cli {

/// On standard output, for kubectl to apply. In the format "json", several objects make a List.
Result<> print_manifests(const std::vector<nlohmann::json>& manifests, std::string_view format);

}  // namespace berth::cli
