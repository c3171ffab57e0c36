#pragma once

#include "advice/plan.h"
#include "report/table.h"

namespace berth {

/// The plan by workload, why each Pending group is so, and how full the nodes end up.
/// It asks the scheduler about the Pending groups that it shows, and changes nothing.
void write_table(const Page& page, const Plan& plan, const ClusterState& cluster, Scheduler& scheduler);

}  // namespace berth
