#pragma once

#include <ostream>
#include <vector>

#include "advice/survive.h"
#include "report/fix_report.h"

/// Each of these writes one self-contained page, which draws the cluster and the answer. See page/page.js.
namespace berth::report {

void write_page(std::ostream& out, const Plan& plan, const std::vector<PendingCase>& cases, const Scene& scene);
void write_page(std::ostream& out, const PodExplanation& answer, const Scene& scene);
void write_page(std::ostream& out, const std::vector<PendingCase>& cases, const Scene& scene);
void write_page(std::ostream& out, const Survival& survival, const ClusterState& cluster);

}  // namespace berth::report
