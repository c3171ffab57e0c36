#pragma once

#include "cli/rebalance_plan.h"
#include "io/kube/api_client.h"
#include "io/kube/requests/poller.h"
#include "report/rebalance_log.h"

namespace berth::cli {

/// Makes the moves on the live cluster, one at a time. It stops at an interruption, and at the first move that fails or
/// ends elsewhere, whose workload is then added to `distrusted`; it then uncordons all that it has cordoned.
void carry_out(ApiClient& client, const RebalancePlan& plan, const Patience& patience,
               std::set<WorkloadName>& distrusted, report::RunLog& log);

}  // namespace berth::cli
