#pragma once

#include "advice/rebalance/rebalance.h"
#include "cli/workspace.h"
#include "report/rebalance_report.h"

namespace berth::cli {

/// One reading of the cluster, and the moves that are proposed for it.
struct RebalancePlan {
  /// `wishes` is called once the cluster is known.
  static Result<RebalancePlan> take(const OfflineOptions& options,
                                    const std::function<Result<rebalance::DeschedulerPolicy>(Workspace&)>& wishes);

  [[nodiscard]] const ClusterState& cluster() const { return workspace->cluster().state(); }

  std::unique_ptr<Workspace> workspace;
  rebalance::DeschedulerPolicy wishes;
  std::map<std::string, api::Meta> pods;  ///< Those in DeschedulerPolicy::only, as they were read.
  rebalance::Proposal proposal;
  bool is_short_of_budget = false;  ///< A pod in DeschedulerPolicy::only has one that allows nothing just now.
};

/// Makes the moves on the live cluster, one at a time, and stops at the first that fails or ends elsewhere. Its
/// workload is then added to `distrusted`.
std::vector<report::Step> carry_out(const RebalancePlan& plan, std::chrono::milliseconds patience,
                                    std::set<WorkloadName>& distrusted,
                                    const std::function<void(const report::Step&)>& tell);

}  // namespace berth::cli
