#pragma once

#include "advice/capacity/capacity.h"
#include "report/table.h"

namespace berth::report {

void write_table(const Page& page, const Capacity& capacity, const ClusterState& cluster);
void write_json(const Page& page, const Capacity& capacity, const ClusterState& cluster);

}  // namespace berth::report
