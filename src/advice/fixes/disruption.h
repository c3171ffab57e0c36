#pragma once

#include "advice/fixes/fixes.h"

namespace berth {

/// A sentence on the running pods that a fix deletes, or the finished work that it throws away. Empty if it
/// does neither, or only starts a rolling update that keeps the workload available.
std::string disruption_by(const Fix& fix, const SimulatedCluster& simulated, const FixSubjects& cast);

}  // namespace berth
