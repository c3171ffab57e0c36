#pragma once

#include <array>
#include <utility>

#include "api/pod.h"

namespace berth::api {

/// Each annotation that the plugins read, and where it is kept.
inline constexpr std::array directive_fields{
    std::pair(annotation::require, &Directives::require), std::pair(annotation::prefer, &Directives::prefer),
    std::pair(annotation::topology, &Directives::topology), std::pair(annotation::near, &Directives::near)};

}  // namespace berth::api
