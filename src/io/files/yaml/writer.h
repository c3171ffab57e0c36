#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>

namespace berth {

/// One document, without a separator. Its text must be UTF-8.
std::string to_yaml(const nlohmann::json& value);

}  // namespace berth
