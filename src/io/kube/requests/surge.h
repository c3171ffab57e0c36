#pragma once

#include "io/kube/requests/eviction.h"

namespace berth {

struct SurgeRequest {
  ObjectReference pod;
  api::Meta meta;  ///< The pod's.
  std::string deployment;
  api::Selector siblings;                              ///< The Deployment's selector.
  std::function<bool(const std::string&)> is_planned;  ///< Whether the replacement may be on this node.
};

/// Releases a pod from its ReplicaSet, waits until the pod that is made in its place is available, and then evicts it.
/// The Deployment is never written. If the replacement is bound to a node that is not planned, and on any error before
/// the eviction, the pod is given back to its ReplicaSet.
///
/// It is refused if a NetworkPolicy would treat the released pod otherwise, or if the policies cannot be listed.
/// The result names no pod if the Deployment was scaled down meanwhile, and needs none.
Result<Replacement> surge_and_evict(ApiClient& client, const SurgeRequest& request, const Patience& patience);

}  // namespace berth
