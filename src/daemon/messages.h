#pragma once

#include <string>
#include <variant>

#include "kube/lister.h"
#include "kube/pod_requests.h"

/// What passes between the thread that owns the state and the thread that talks to the API server.
namespace berth {

namespace command {

struct Bind {
  PodReference pod;
  std::string node;
};

struct Evict {
  PodReference pod;
  std::string scheduler_name;
};

struct SetStatus {
  PodReference pod;
  StatusChange change;
};

}  // namespace command

using Command = std::variant<command::Bind, command::Evict, command::SetStatus>;

namespace news {

/// Every kind has been listed.
struct Synchronised {};

/// Each Bind gets one. With a `failure`, the pod is known not to be bound.
struct BindEnded {
  PodReference pod;
  std::string failure;
};

struct EvictionFailed {
  PodReference pod;
};

struct StatusFailed {
  PodReference pod;
};

struct Stop {};

}  // namespace news

using News = std::variant<StoredObject, news::Synchronised, news::BindEnded, news::EvictionFailed, news::StatusFailed,
                          news::Stop>;

}  // namespace berth
