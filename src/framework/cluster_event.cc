#include "framework/cluster_event.h"

#include <algorithm>

namespace berth {

EventSet::EventSet(std::initializer_list<ClusterEvent> events) {
  std::ranges::for_each(events, [this](const ClusterEvent& event) { add(event); });
}

EventSet::EventSet(std::span<const api::Kind> kinds) {
  std::ranges::for_each(kinds, [this](const api::Kind& kind) { add({.kind = kind.name}); });
}

const EventSet& EventSet::storage() {
  static const EventSet events{
      {"PersistentVolumeClaim"}, {"PersistentVolume"}, {"StorageClass"}, {"CSINode"}, {"CSIDriver"},
      {"CSIStorageCapacity"},    {"VolumeAttachment"}};
  return events;
}

const EventSet& EventSet::selectors() {
  static const EventSet events{{"Namespace"}, {"Service"}, {"ReplicationController"}, {"ReplicaSet"}, {"StatefulSet"}};
  return events;
}

void EventSet::add(const ClusterEvent& event) {
  if (const auto place = std::ranges::lower_bound(events_, event); place == events_.end() || *place != event) {
    events_.insert(place, event);
  }
}

bool EventSet::matches(const ClusterEvent& event) const {
  return event == cluster_event::wildcard || std::ranges::any_of(events_, [&](const ClusterEvent& own) {
           return own == cluster_event::wildcard ||
                  (own.kind == event.kind && (std::to_underlying(own.action) & std::to_underlying(event.action)) != 0);
         });
}

EventSet EventSet::without_pods() const {
  EventSet rest = *this;
  std::erase_if(rest.events_, [](const ClusterEvent& event) { return event.kind == cluster_event::pod_left.kind; });
  return rest;
}

EventSet& EventSet::operator|=(const EventSet& other) {
  std::ranges::for_each(other.events_, [this](const ClusterEvent& event) { add(event); });
  return *this;
}

}  // namespace berth
