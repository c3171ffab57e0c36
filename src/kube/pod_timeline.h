#pragma once

#include "api/timeline.h"
#include "kube/kubeconfig.h"
#include "kube/pod_requests.h"

namespace berth {

/// Where a bound pod's time went, by its conditions and by its Scheduled event, if berth wrote one and it is still
/// there. What cannot be read is left out.
api::Timeline read_timeline(const ClusterAccess& access, const PodReference& pod);

}  // namespace berth
