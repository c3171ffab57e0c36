#pragma once

#include "api/pod.h"
#include "io/kube/api_client.h"
#include "io/kube/requests/poller.h"

namespace berth {

struct Replacement {
  std::string pod;  ///< As "namespace/name".
  std::string node;
  std::string refusal;  ///< In place of those: the API server will not have it evicted just now, or it is gone already.
  bool is_refusal_final = false;
  bool was_undone = false;  ///< It was bound to a node that was not planned, and the old pod stays.
};

/// Evicts a pod, and waits until it is gone and its controller's next one is Ready.
/// `siblings` selects at least the pods of that controller.
Result<Replacement> evict_and_follow(ApiClient& client, const api::Meta& pod, const api::Selector& siblings,
                                     const Patience& patience);

}  // namespace berth
