#pragma once

#include "framework/plugin.h"

namespace berth::plugins {

/// Other plugins derive from it where a configuration may name them as the queue's sort.
class PrioritySort : public QueueSortPlugin {
 public:
  [[nodiscard]] Rank rank(const PodRecord& pod) const final {
    return {-std::int64_t{pod.shape->priority}, 0, pod.object.meta.created, static_cast<std::int64_t>(pod.arrival)};
  }
  [[nodiscard]] bool sorts_by_priority() const final { return true; }
};

}  // namespace berth::plugins
