#pragma once

#include <ostream>

#include "advice/explain.h"
#include "advice/plan.h"

/// The JSON that programs read. Fields may be added; none is ever renamed or removed.
namespace berth {

void write_json(std::ostream& out, const Plan& plan, const ClusterState& cluster);
void write_json(std::ostream& out, const PodExplanation& answer, const ClusterState& cluster);

}  // namespace berth
