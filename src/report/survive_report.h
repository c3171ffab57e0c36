#pragma once

#include "advice/survive/weakness.h"
#include "report/explain/fix_report.h"

namespace berth::report {

/// How many workloads the table shows, which are those to diagnose.
std::size_t weaknesses_shown(const Page& page, std::size_t count);
/// "It stays down.", or the like.
std::string harm_of(const Weakness& weakness);

/// By workload, the worst first.
void write_table(const Page& page, const Survival& survival, const std::vector<Weakness>& weaknesses,
                 const ReportContext& scene);
void write_json(const Page& page, const Survival& survival, const std::vector<Weakness>& weaknesses,
                const ClusterState& cluster);

}  // namespace berth::report
