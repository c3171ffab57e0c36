#pragma once

#include <vector>

#include "api/meta.h"
#include "io/kube/api_client.h"
#include "io/kube/requests/pod_requests.h"

/// Isolating a node: it is cordoned and labelled, and an annotation says how it was before.
namespace berth {

struct NodeHealth {
  /// What a node was like when berth isolated it.
  struct Before {
    bool was_cordoned = false;
    std::optional<std::string> lifecycle;
  };

  std::string name;
  std::string uid;
  std::string version;
  std::optional<bool> is_ready;    ///< Missing without a Ready condition.
  bool is_unreachable = false;     ///< That condition is Unknown.
  api::Time since = api::not_yet;  ///< That condition's last change.
  bool is_cordoned = false;
  std::optional<std::string> lifecycle;  ///< The label.
  std::optional<Before> isolation;
};

/// A pod on a node that is down.
struct StrandedPod {
  ObjectReference pod;
  api::Time due = api::not_yet;  ///< The end of its grace period, if it is terminating.
  std::string_view why_spared;   ///< Empty if it may be evicted.
};

enum class NodeChoice : std::uint8_t { none, labelled, all };

Result<std::vector<NodeHealth>> list_health(ApiClient& client, NodeChoice choice);
/// All on the node but DaemonSet and static pods.
Result<std::vector<StrandedPod>> list_stranded(ApiClient& client, const NodeHealth& node);

// Both are refused with 409 if the node has changed since it was listed.
HttpRequest isolate_node(const NodeHealth& node);
HttpRequest release_node(const NodeHealth& node);

}  // namespace berth
