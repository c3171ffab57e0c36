#pragma once

#include "advice/simulation/simulate.h"
#include "report/json.h"
#include "report/table.h"

namespace berth::report {

void write_table(const Page& page, const simulation::Outcome& outcome);
Json describe(const simulation::Outcome& outcome);
void write_json(const Page& page, const simulation::Outcome& outcome);

}  // namespace berth::report
