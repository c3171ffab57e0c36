#pragma once

#include "advice/survive/survive.h"
#include "report/json.h"
#include "report/table.h"

namespace berth::report {

/// By workload, with the outages that hurt each.
void write_table(const Page& page, const Survival& survival);
Json describe(const Survival& survival, const ClusterState& cluster);
void write_json(const Page& page, const Survival& survival, const ClusterState& cluster);

}  // namespace berth::report
