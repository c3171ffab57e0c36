#pragma once

#include "advice/explain.h"
#include "report/table.h"

namespace berth {

void write_table(const Page& page, const PodExplanation& answer, const ClusterState& cluster);

/// Each reason with its count of nodes, and under it what decided on which of them.
void write_causes(const Page& page, const std::vector<Cause>& causes, const ClusterState& cluster);

}  // namespace berth
