#pragma once

#include <vector>

#include "advice/rebalance/rebalance.h"
#include "advice/simulation/simulate.h"
#include "advice/sizing/sizer.h"
#include "advice/survive/survive.h"
#include "report/explain/fix_report.h"
#include "report/table.h"

/// Each of these writes one self-contained page, which draws the cluster and the answer. See page/page.js.
namespace berth::report {

void write_page(const Page& page, const Plan& plan, const std::vector<PendingCase>& cases, const ReportContext& scene,
                const sizing::Sizing* sizing);
void write_page(const Page& page, const PodExplanation& answer, const ReportContext& scene);
void write_page(const Page& page, const std::vector<PendingCase>& cases, const Shortfalls& shortfalls,
                const ReportContext& scene);
void write_page(const Page& page, const Survival& survival, const ClusterState& cluster);
void write_page(const Page& page, const rebalance::Proposal& proposal, const ClusterState& cluster);
void write_page(const Page& page, const simulation::Outcome& outcome, const ClusterState& cluster);

}  // namespace berth::report
