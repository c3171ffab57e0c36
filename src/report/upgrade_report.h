#pragma once

#include "advice/upgrade/node_roll.h"
#include "advice/upgrade/version_change.h"
#include "report/table.h"

namespace berth::report {

void write_table(const Page& page, const upgrade::Roll& roll, const std::optional<upgrade::VersionChange>& change);
void write_json(const Page& page, const upgrade::Roll& roll, const std::optional<upgrade::VersionChange>& change);

}  // namespace berth::report
