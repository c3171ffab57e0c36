#pragma once

#include <ostream>
#include <vector>

#include "advice/rebalance/rebalance.h"
#include "advice/simulation/simulate.h"
#include "advice/sizing/sizer.h"
#include "advice/survive.h"
#include "report/fix_report.h"

/// Each of these writes one self-contained page, which draws the cluster and the answer. See page/page.js.
namespace berth::report {

void write_page(std::ostream& out, const Plan& plan, const std::vector<PendingCase>& cases, const Scene& scene,
                const sizing::Sizing* sizing);
void write_page(std::ostream& out, const PodExplanation& answer, const Scene& scene);
void write_page(std::ostream& out, const std::vector<PendingCase>& cases, const Scene& scene);
void write_page(std::ostream& out, const Survival& survival, const ClusterState& cluster);
void write_page(std::ostream& out, const rebalance::Proposal& proposal, const ClusterState& cluster);
void write_page(std::ostream& out, const simulation::Outcome& outcome, const ClusterState& cluster);

}  // namespace berth::report
