#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "api/timeline.h"
#include "io/kube/requests/pod_requests.h"

namespace berth {

/// Something that happened to a pod, in kube-scheduler's words.
struct PodEvent {
  enum class Reason : std::uint8_t { scheduled, failed_scheduling, preempted };

  Reason reason;
  ObjectReference pod;
  std::string note;
  std::string scheduler_name;
  std::optional<ObjectReference> related;
  std::optional<std::array<double, api::scheduling_legs.size()>> timings;  ///< In seconds.
};

/// Something that berth did, or could not do, about a node.
struct NodeEvent {
  std::string node;
  std::string uid;
  std::string_view reason;
  std::string note;
  bool is_warning = true;
};

/// `name` must be new in the pod's namespace. `instance` tells this process from other replicas.
HttpRequest create_event(const PodEvent& event, const std::string& name, const std::string& instance);
HttpRequest create_event(const NodeEvent& event, const std::string& instance);
/// Says that the event has now happened `count` times.
HttpRequest update_series(const std::string& namespace_name, const std::string& name, std::int64_t count);

}  // namespace berth
