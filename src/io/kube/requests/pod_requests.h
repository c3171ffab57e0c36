#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "io/http/http_client.h"

/// The requests that a scheduler makes about pods. Each write carries the pod's uid as a precondition, so none can
/// reach another pod that has since taken the name.
namespace berth {

inline constexpr std::string_view proposal_annotation = "berth.dev/proposal";

/// A PodScheduled condition that is False.
struct NotScheduled {
  std::string reason;
  std::string message;
  bool is_transition = true;  ///< The pod had no such condition before.
};

/// What is left out stays as it is.
struct StatusChange {
  std::optional<NotScheduled> condition;
  std::optional<std::string> nominated_node;  ///< Empty to clear it.
};

HttpRequest get_pod(const ObjectReference& pod);
/// Refused with 409 if the pod is no longer at `version`.
HttpRequest bind_pod(const ObjectReference& pod, const std::string& version, const std::string& node);
/// Likewise. It goes through pods/status, which a scheduler may write, and which takes annotations too.
HttpRequest annotate_proposal(const ObjectReference& pod, const std::string& version, const std::string& proposal);
HttpRequest change_status(const ObjectReference& pod, const StatusChange& change);
/// `status` must be JSON.
HttpRequest merge_status(const ObjectReference& pod, const std::string& status);
/// Sets DisruptionTarget, by which controllers tell preemption from failure.
HttpRequest mark_as_victim(const ObjectReference& pod, const std::string& scheduler_name);
/// With the pod's own grace period.
HttpRequest delete_pod(const ObjectReference& pod);
/// The same through the Eviction API, which refuses with 429 where a disruption budget does not allow it.
/// With a `version`, it is refused with 409 if the pod is no longer at that.
HttpRequest evict_pod(const ObjectReference& pod, const std::string& version = "");

}  // namespace berth
