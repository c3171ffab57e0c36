#pragma once

#include "api/timeline.h"
#include "io/kube/kubeconfig.h"
#include "io/kube/requests/pod_requests.h"

namespace berth {

/// Where a bound pod's time went, by its conditions and by its Scheduled event, if berth wrote one and it is still
/// there. What cannot be read is left out.
api::Timeline read_timeline(const ClusterAccess& access, const ObjectReference& pod);

}  // namespace berth
