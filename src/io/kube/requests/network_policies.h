#pragma once

#include "io/kube/lister.h"

namespace berth {

/// The name of a NetworkPolicy that would treat the pod otherwise if it had the labels `after`: as its subject, or as
/// a peer. Empty if there is none.
Result<std::string> find_policy_that_tells_apart(ApiClient& client, const api::Meta& pod, const api::Labels& after);

}  // namespace berth
