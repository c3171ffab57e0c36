#pragma once

#include "serve/binding_cycle.h"

namespace berth {

/// A pod that we bound has begun to run.
struct PodStart {
  ObjectReference pod;
  Instant bound;
  api::Time since_creation;
};

/// Puts what the watches report into the state, and wakes the pods that it may help.
class EventHandlers {
 public:
  EventHandlers(LiveParts parts, Coordinator& coordinator) : live_(parts), coordinator_(coordinator) {}

  void take(StoredObject stored);
  std::vector<PodStart> take_starts() { return std::exchange(starts_, {}); }

 private:
  void take_pod(api::Pod pod, bool exists, std::string_view proposal);
  /// Call before the pod's object is replaced with this one, which has a node.
  void note_progress(PodId id, const api::Pod& pod);
  void take_node(api::Node node, bool exists);
  void take_other(StoredObject stored);

  LiveParts live_;
  Coordinator& coordinator_;
  std::vector<PodStart> starts_;
};

}  // namespace berth
