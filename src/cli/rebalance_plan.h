#pragma once

#include "advice/rebalance/rebalance.h"
#include "cli/workspace.h"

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
  /// A pod in DeschedulerPolicy::only is under a quota, or a budget that allows nothing just now. The status of either
  /// lags behind the last move.
  bool may_lag = false;
};

}  // namespace berth::cli
