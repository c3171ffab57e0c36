#include "cli/rebalance_plan.h"

#include "base/clock.h"
#include "sim/controllers/budgets.h"

namespace berth::cli {
namespace {

bool has_lagging_status(const SimulatedCluster& simulated, const api::Meta& pod) {
  return simulated.quotas().has_quota(pod.namespace_name) ||
         std::ranges::any_of(budgets_of(simulated.state(), pod),
                             [](const api::DisruptionBudget* budget) { return budget->disruptions_allowed < 1; });
}

}  // namespace

Result<RebalancePlan> RebalancePlan::take(
    const OfflineOptions& options, const std::function<Result<rebalance::DeschedulerPolicy>(Workspace&)>& wishes) {
  auto opened = Workspace::open(options, {.needs_real_nodes = true});
  BERTH_TRY(opened);
  Workspace& workspace = **opened;
  auto wished = wishes(workspace);
  BERTH_TRY(wished);
  wished->now = time_of_day();
  RebalancePlan survey{.workspace = std::move(*opened), .wishes = std::move(*wished)};
  const ClusterState& cluster = survey.cluster();
  for (const std::string& pod : survey.wishes.only.value_or(std::multiset<std::string>())) {
    if (const std::optional<PodId> id = cluster.find_pod(pod)) {
      survey.pods[pod] = cluster.pod(*id).object.meta;
      survey.may_lag = survey.may_lag || has_lagging_status(workspace.cluster(), survey.pods[pod]);
    }
  }
  workspace.plan();
  auto proposal = with_progress("looking for moves", [&] {
    return rebalance::propose(workspace.cluster(), workspace.scheduler(), survey.wishes);
  });
  BERTH_TRY(proposal);
  survey.proposal = std::move(*proposal);
  workspace.command_input().timings.end_stage("rebalance");
  return survey;
}

}  // namespace berth::cli
