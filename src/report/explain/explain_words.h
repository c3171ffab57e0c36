#pragma once

#include <string>
#include <vector>

#include "report/explain/fix_report.h"

/// The sentences that the table, the JSON and the page have in common.
namespace berth::report {

std::string_view name_of(ResourceShortage::Kind kind);
/// "a:2, b:2, c:0", the emptiest and the fullest where there are many.
std::string list_counts(const SpreadCounts& counts);

/// "shop/web-3 and 2 more like it".
std::string pods_of(const PendingCase& one, const ClusterState& cluster);

/// "12 pods of 9 workloads are Pending."
std::string count_pending(const std::vector<PendingCase>& cases, const ClusterState& cluster);
/// On the pods with no node that are left to schedulers whose rules berth lacks. Empty if there are none.
std::string count_left_to_others(const ReportContext& scene);
/// That of its oldest pod, as in "14m". It is "-" for pods that do not exist yet.
std::string age_of(const PendingCase& one, const ClusterState& cluster);

/// What the diagnosis has to say beside the plain cause.
std::vector<std::string> other_findings(const PodExplanation& answer);

/// Why the chosen node beat each of the next few.
std::vector<std::string> leads_of(const PodExplanation& answer, const ClusterState& cluster);

}  // namespace berth::report
