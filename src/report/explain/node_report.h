#pragma once

#include "advice/explain/node_explanation.h"
#include "report/explain/fix_report.h"

namespace berth::report {

/// A line for a shell.
std::string command_line(const scaling::Command& command, const ReportContext& scene);

void write_table(const Page& page, const NodeExplanation& answer, const ReportContext& scene);
void write_json(const Page& page, const NodeExplanation& answer, const ReportContext& scene);

}  // namespace berth::report
