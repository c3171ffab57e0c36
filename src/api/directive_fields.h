#pragma once

#include <array>
#include <utility>

#include "api/pod.h"

namespace berth::api {

/// Each annotation that the plugins read, and where it is kept.
inline constexpr std::array directive_fields{
    std::pair(annotation::require, &PodAnnotations::require), std::pair(annotation::prefer, &PodAnnotations::prefer),
    std::pair(annotation::topology, &PodAnnotations::topology), std::pair(annotation::near, &PodAnnotations::near)};

}  // namespace berth::api
