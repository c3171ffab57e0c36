#pragma once

#include "api/timeline.h"
#include "report/fix_report.h"

namespace berth::report {

/// It follows the table of an explanation. Nothing is written for an empty one.
void write_table(const Page& page, const api::Timeline& timeline);
void write_json(std::ostream& out, const PodExplanation& answer, const Scene& scene, const api::Timeline& timeline);

}  // namespace berth::report
