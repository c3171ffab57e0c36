#pragma once

#include "api/decode/kinds.h"
#include "plugins/dynamic_resources/devices.h"

namespace berth::api {

/// Those in devices.h.
std::span<const Kind> device_kinds();

/// A claim's `status.allocation`.
std::optional<Allocation> decode_allocation(const Field& field);

}  // namespace berth::api
