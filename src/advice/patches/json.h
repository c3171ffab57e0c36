#pragma once

#include <nlohmann/json_fwd.hpp>

namespace berth::patches {

/// A patch is for people to read too, so its members keep their order.
using Json = nlohmann::ordered_json;

}  // namespace berth::patches
