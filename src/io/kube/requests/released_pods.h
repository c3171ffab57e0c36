#pragma once

#include "io/kube/lister.h"

/// A pod without its pod-template-hash label is released by its ReplicaSet, which then makes another. The pod goes on
/// running, and stays in its Services. All that is needed to give it back is written on the pod itself.
namespace berth {

/// Holds what pod-template-hash held.
inline constexpr std::string_view released_label = "berth.dev/released";

struct ReplicaPod {
  ObjectReference reference;
  std::string version;
  std::string node;
  std::string controller;  ///< Its name. Empty if it has none.
  std::string template_hash;
  std::string released_from;   ///< The ReplicaSet. Empty unless berth has released it.
  std::string deployment_uid;  ///< Its owner while it is released.
  bool is_ready = false;
  bool is_terminating = false;
};

Result<std::vector<ReplicaPod>> list_replica_pods(ApiClient& client, const ListFilter& filter);
/// Those of all namespaces that berth has released, and that are not terminating.
Result<std::vector<ReplicaPod>> list_released_pods(ApiClient& client);

/// Refused with 409 if the pod has changed since it was read.
HttpRequest release_pod(const ReplicaPod& pod, const ObjectReference& deployment);

enum class Restoration : std::uint8_t {
  not_needed,
  restored,  ///< Its ReplicaSet then has one pod too many, and deletes first a pod that is not Ready.
  evicted,   ///< Its ReplicaSet is gone, and would have taken the pod along.
};

/// Undoes release_pod(), if that took effect, and waits for the ReplicaSet to adopt the pod. Retries for a while.
Result<Restoration> restore_pod(ApiClient& client, const ObjectReference& pod);

}  // namespace berth
