#pragma once

#include "advice/sizing/recommend.h"
#include "advice/sizing/sizer.h"
#include "report/explain/fix_report.h"
#include "report/table.h"

namespace berth::report {

/// It follows the table of a plan.
void write_table(const Page& page, const std::vector<sizing::NoScaleUp>& unprovided);
Json describe(const std::vector<sizing::NoScaleUp>& unprovided);
void write_table(const Page& page, const sizing::Sizing& sizing);
Json describe(const sizing::Sizing& sizing);

void write_table(const Page& page, const sizing::Recommendation& advice, const ReportContext& scene);
void write_json(const Page& page, const sizing::Recommendation& advice, const ReportContext& scene);

}  // namespace berth::report
