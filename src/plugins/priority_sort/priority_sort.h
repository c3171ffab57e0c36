#pragma once

#include <memory>

#include "api/field.h"
#include "engine/plugin.h"

namespace berth::plugins {

inline Rank rank_by_priority(const PodRecord& pod) {
  return {-std::int64_t{pod.shape->priority}, 0, pod.object.meta.created, static_cast<std::int64_t>(pod.arrival)};
}

/// Queues pods by priority, then by age, then by arrival.
std::unique_ptr<Plugin> make_priority_sort(const api::Field& args);

}  // namespace berth::plugins
