#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "framework/extender.h"
#include "io/kube/lister.h"
#include "io/kube/requests/event_requests.h"
#include "io/kube/requests/pod_requests.h"
#include "serve/peers/proposal.h"
#include "serve/queued_pod_info.h"

/// What passes between the thread that owns the state and the threads that talk to servers.
namespace berth {

/// The victims of a preemption on each of some nodes.
using VictimsByNode = std::map<std::string, std::vector<ObjectReference>>;

namespace command {

struct Bind {
  ObjectReference pod;
  std::string version;  ///< Of the pod as it was judged. The binding is refused if the pod has changed since.
  std::string node;
  std::string scheduler_name;
  std::optional<std::size_t> extender;  ///< The one that binds this pod, if any does.
  QueuedPodInfo queued_info;
  bool keeps_order = false;  ///< It follows the earlier ones to its node. See StateExtension::orders_bindings().
  std::uint64_t ticket = 0;
  /// Among peers: if not empty, this annotation is written in place of the binding, and `bound` means that it is.
  std::string proposal;
  peers::Proposal::Stage stage{};
};

struct Evict {
  ObjectReference pod;
  ObjectReference preemptor;
  std::string node;
  std::string scheduler_name;
};

struct SetStatus {
  ObjectReference pod;
  StatusChange change;
};

/// Forgets any SetStatus for the pod that has yet to be sent.
struct DropStatus {
  ObjectReference pod;
};

/// A plugin's own.
struct Call {
  std::shared_ptr<ApiCall> call;
  std::uint64_t ticket = 0;
};

/// Asks these extenders about the nodes or, if there are any, about the preemptions.
struct CallExtenders {
  ObjectReference pod;
  std::vector<std::size_t> extenders;
  std::vector<std::string> nodes;
  VictimsByNode preemptions;
};

}  // namespace command

using Command = std::variant<command::Bind, command::Evict, command::SetStatus, command::DropStatus, command::Call,
                             command::CallExtenders, PodEvent>;

namespace event {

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
  ObjectReference pod;
};

struct StatusFailed {
  ObjectReference pod;
};

/// Each Call gets one.
struct CallEnded {
  std::uint64_t ticket = 0;
  ApiCall::Outcome outcome;
};

/// Each CallExtenders gets one.
struct ExtendersAnswered {
  std::string failure;  ///< Of an extender that is not ignorable.
  ExtenderResult extender_result;
  std::optional<VictimsByNode> preemptions;
};

}  // namespace event

using Event = std::variant<StoredObject, event::Synchronised, event::Unsynchronised, event::BindEnded,
                           event::EvictionFailed, event::StatusFailed, event::CallEnded, event::ExtendersAnswered>;

}  // namespace berth
