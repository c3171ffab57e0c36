#pragma once

#include "advice/check/check.h"
#include "report/explain/fix_report.h"

namespace berth::report {

inline constexpr std::size_t most_findings_of_check = 30;

/// Prices are in dollars unless they are from a NodePools file.
void write_table(const Page& page, const check::Report& report, bool is_in_dollars, const ReportContext& scene);
void write_json(const Page& page, const check::Report& report);

}  // namespace berth::report
