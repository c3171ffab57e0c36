#pragma once

#include "report/json.h"
#include "report/table.h"
#include "sim/shortfalls.h"

namespace berth::report {

std::string why_not_created(const UncreatedPods& pods);

void write_shortfalls(const Page& page, const Shortfalls& shortfalls);
/// As `notCreated` and `notRunning`, in the report and in its summary.
void add_shortfalls(const Shortfalls& shortfalls, Json& report);

}  // namespace berth::report
