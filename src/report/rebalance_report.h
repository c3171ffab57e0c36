#pragma once

#include <span>

#include "advice/rebalance/rebalance.h"
#include "report/json.h"
#include "report/table.h"

namespace berth::report {

/// What came of one move on a live cluster.
struct Step {
  enum class End : std::uint8_t { as_planned, elsewhere, dropped, failed };

  std::string pod;
  End end{};
  std::string replacement;
  std::string node;
  std::string detail;
};

void write_table(const Page& page, const rebalance::Proposal& proposal, const ClusterState& cluster);
void write_step(const Page& page, const Step& step);

Json describe(const rebalance::Proposal& proposal, const ClusterState& cluster);
/// `steps` is null for a dry run.
void write_json(const Page& page, const rebalance::Proposal& proposal, const ClusterState& cluster,
                const std::vector<Step>* steps);

}  // namespace berth::report
