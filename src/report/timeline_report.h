#pragma once

#include "api/timeline.h"
#include "report/explain/fix_report.h"
#include "report/table.h"

namespace berth::report {

/// It follows the table of an explanation. Nothing is written for an empty one.
void write_table(const Page& page, const api::Timeline& timeline);
void write_json(const Page& page, const PodExplanation& answer, const ReportContext& scene,
                const api::Timeline& timeline);

}  // namespace berth::report
