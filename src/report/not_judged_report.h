#pragma once

#include "report/json.h"
#include "report/table.h"

namespace berth::report {

Json describe(std::span<const api::NotJudged> objects);
/// A section with the page's objects that were not judged. Nothing if there are none.
void write_not_judged(const Page& page);
/// A whole report, with those under "notJudged".
void print(const Page& page, Json report);

}  // namespace berth::report
