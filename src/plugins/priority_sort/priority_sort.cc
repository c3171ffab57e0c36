#include "plugins/priority_sort/priority_sort.h"

#include "plugins/registry.h"

namespace berth::plugins {
namespace {

std::unique_ptr<Plugin> make_priority_sort(const api::Field& /*args*/, const Handle& /*handle*/) {
  return std::make_unique<PrioritySort>();
}

}  // namespace

/// Queues pods by priority, then by age, then by arrival.
Registration priority_sort_plugin() {
  using enum Point;
  return {.name = "PrioritySort", .points = {queue_sort}, .make = make_priority_sort};
}

}  // namespace berth::plugins
