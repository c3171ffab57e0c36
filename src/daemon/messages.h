#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "daemon/journey.h"
#include "daemon/peers/proposal.h"
#include "engine/extender.h"
#include "kube/event_requests.h"
#include "kube/lister.h"
#include "kube/pod_requests.h"

/// What passes between the thread that owns the state and the threads that talk to servers.
namespace berth {

/// The victims of a preemption on each of some nodes.
using VictimsByNode = std::map<std::string, std::vector<PodReference>>;

namespace command {

struct Bind {
  PodReference pod;
  std::string version;  ///< Of the pod as it was judged. The binding is refused if the pod has changed since.
  std::string node;
  std::string scheduler_name;
  std::optional<std::size_t> extender;  ///< The one that binds this pod, if any does.
  Journey journey;
  bool keeps_order = false;  ///< It follows the earlier ones to its node, whose kubelet gives out zones as pods come.
  std::uint64_t ticket = 0;
  /// Among peers: if not empty, this annotation is written in place of the binding, and `bound` means that it is.
  std::string proposal;
  peers::Proposal::Stage stage{};
};

struct Evict {
  PodReference pod;
  PodReference preemptor;
  std::string node;
  std::string scheduler_name;
};

struct SetStatus {
  PodReference pod;
  StatusChange change;
};

/// Forgets any SetStatus for the pod that has yet to be sent.
struct DropStatus {
  PodReference pod;
};

/// A write to a volume or a claim, on behalf of a pod.
struct PrepareVolume {
  PodReference pod;
  HttpRequest request;
};

/// A write to a resource claim, on behalf of a pod. Those to one claim are made in order.
struct ChangeClaim {
  enum class Action : std::uint8_t {
    reserve,    ///< It is given the allocation, unless it has that already.
    unreserve,  ///< It keeps its allocation.
    free,       ///< Unless it is reserved for another.
  };

  Action action;
  PodReference pod;
  PodReference claim;
  api::Allocation allocation;
  std::vector<std::string> configured_classes;  ///< Those of its classes that have a configuration to pass on.
  std::uint64_t ticket = 0;
};

/// Asks these extenders about the nodes or, if there are any, about the preemptions.
struct Consult {
  PodReference pod;
  std::vector<std::size_t> extenders;
  std::vector<std::string> nodes;
  VictimsByNode preemptions;
};

}  // namespace command

using Command = std::variant<command::Bind, command::Evict, command::SetStatus, command::DropStatus,
                             command::PrepareVolume, command::ChangeClaim, command::Consult, Event>;

namespace news {

/// Every kind has been listed, in lists that all began after the request that has this number.
struct Synchronised {
  std::uint64_t round = 0;
};

/// A kind that decisions depend on cannot be listed. Synchronised follows once it can.
struct Unsynchronised {
  std::string_view resource;
};

/// Each Bind gets one.
struct BindEnded {
  enum class Outcome : std::uint8_t {
    bound,
    overtaken,  ///< The pod is gone, or someone else bound it. The watch will say which.
    stale,      ///< It is not bound, because it had changed.
    refused,    ///< It is not bound, for the reason given.
  };

  command::Bind bind;
  Outcome outcome;
  std::string reason;
};

struct EvictionFailed {
  PodReference pod;
};

struct StatusFailed {
  PodReference pod;
};

struct VolumeFailed {
  PodReference pod;
  std::string reason;
};

/// Each ChangeClaim gets one.
struct ClaimChanged {
  command::ChangeClaim change;
  std::string version;  ///< Of the claim, when it was last read or written.
  std::string failure;
};

/// Each Consult gets one.
struct Consulted {
  std::string failure;  ///< Of an extender that is not ignorable.
  Opinion opinion;
  std::optional<VictimsByNode> preemptions;
};

}  // namespace news

using News = std::variant<StoredObject, news::Synchronised, news::Unsynchronised, news::BindEnded, news::EvictionFailed,
                          news::StatusFailed, news::VolumeFailed, news::ClaimChanged, news::Consulted>;

}  // namespace berth
