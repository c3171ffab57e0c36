#pragma once

#include "report/json.h"
#include "report/table.h"

namespace berth::report {

Json describe(std::span<const api::NotJudged> objects);
/// A section with the page's objects that were not judged. Nothing if there are none.
void write_not_judged(const Page& page);
Json describe(const api::VersionChoice& version);
/// "Simulated as Kubernetes 1.34.3, since the input gives no version."
std::string version_sentence(const api::VersionChoice& version);
/// For a page that may be read without the standard error that they went to.
void write_warnings(const Page& page, const std::vector<std::string>& warnings);
/// What every table ends with: the version, what was assumed, and what was not judged.
void write_footer(const Page& page);
/// The same as members of a report in JSON.
void add_footer(const Page& page, Json& report);
/// A whole report, with those members.
void print(const Page& page, Json report);

}  // namespace berth::report
