#pragma once

#include "report/explain/fix_report.h"

namespace berth::report {

/// Why each node refuses the pod: a row for the nodes of one pool and type that have the same reasons.
void write_rejections(const Page& page, const PodExplanation& answer, const ReportContext& scene);

}  // namespace berth::report
