#pragma once

#include "advice/cost/cost.h"
#include "report/explain/fix_report.h"

namespace berth::report {

/// `requests` is null where there is no usage.
std::vector<std::string> commands_of(const cost::Action& action, const sizing::Recommendation* requests,
                                     const ReportContext& scene);

void write_table(const Page& page, const cost::CostReport& report, const sizing::Recommendation* requests,
                 const ReportContext& scene);
void write_json(const Page& page, const cost::CostReport& report, const sizing::Recommendation* requests,
                const ReportContext& scene);

}  // namespace berth::report
