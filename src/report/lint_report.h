#pragma once

#include "advice/lint/lint.h"
#include "report/json.h"
#include "report/table.h"

namespace berth::report {

/// Its level, its object and its message.
std::vector<Cell> cells_of(const lint::Finding& finding);
/// In a terminal, one line a finding, in the form that editors follow.
void write_table(const Page& page, const lint::Report& report);
/// The rules and the thresholds that there are.
void write_rules(const Page& page, const lint::Settings& settings);

Json describe(const std::vector<lint::Finding>& findings);
void write_json(const Page& page, const lint::Report& report);
/// SARIF 2.1.0.
void write_sarif(const Page& page, const lint::Report& report, std::string_view version,
                 std::span<const lint::Rule> more_rules = {});

}  // namespace berth::report
