#pragma once

#include <span>

#include "advice/rebalance/rebalance.h"
#include "report/json.h"
#include "report/rebalance_log.h"
#include "report/table.h"

namespace berth::report {

void write_table(const Page& page, const rebalance::Proposal& proposal, const ClusterState& cluster);

Json describe(const rebalance::Proposal& proposal, const ClusterState& cluster);
/// `log` is null for a dry run.
void write_json(const Page& page, const rebalance::Proposal& proposal, const ClusterState& cluster, const RunLog* log);

}  // namespace berth::report
