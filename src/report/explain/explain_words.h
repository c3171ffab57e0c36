#pragma once

#include <string>
#include <vector>

#include "advice/explain/explain.h"

/// The sentences that the table, the JSON and the page have in common.
namespace berth::report {

std::string_view name_of(ResourceShortage::Kind kind);
/// "a:2, b:2, c:0", the emptiest and the fullest where there are many.
std::string list_counts(const SpreadCounts& counts);

/// "shop/web-3 and 2 more like it".
std::string pods_of(const PendingCase& one, const ClusterState& cluster);

/// All that a diagnosis has to say.
std::vector<std::string> findings_of(const Diagnosis& diagnosis);

/// Why the chosen node beat each of the next few.
std::vector<std::string> leads_of(const PodExplanation& answer, const ClusterState& cluster);

}  // namespace berth::report
