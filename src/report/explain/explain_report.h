#pragma once

#include "report/explain/fix_report.h"
#include "report/table.h"

namespace berth::report {

void write_table(const Page& page, const PodExplanation& answer, const ReportContext& scene);
/// All of that but its first line.
void write_answer(const Page& page, const PodExplanation& answer, const ReportContext& scene);
/// Says that the counts of nodes include those that autoscalers add, if they add any.
void write_counted_launches(const Page& page, const ReportContext& scene);
/// A row for each case that has an answer. If there is only one, or they were asked for by name, each in full.
void write_table(const Page& page, const std::vector<PendingCase>& cases, const Plan& plan, bool is_named,
                 const ReportContext& scene);
/// Those rows, of which there must be some. A web page can unfold each in full.
void write_overview(const Page& page, const std::vector<PendingCase>& cases, const ReportContext& scene);

/// The first case in full, with any others under it.
void write_json(const Page& page, const std::vector<PendingCase>& cases, const Shortfalls& shortfalls,
                const ReportContext& scene);
void write_json(const Page& page, const std::vector<PendingCase>& cases, const Plan& plan, const ReportContext& scene);

/// Each reason with its count of nodes, and under it what decided on which of them.
void write_causes(const Page& page, const std::vector<Cause>& causes, const ClusterState& cluster);

Json describe(const PodExplanation& answer, const ReportContext& scene);
/// A case that has an answer has all of its fields too. Only those for single nodes are left out, unless `with_nodes`.
Json describe(const PendingCase& one, const ReportContext& scene, bool with_nodes);
Json describe(const std::vector<Cause>& causes, const ClusterState& cluster);
Json describe(const SpreadCounts& counts);

}  // namespace berth::report
