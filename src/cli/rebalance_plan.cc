#include "cli/rebalance_plan.h"

#include <thread>

#include "base/clock.h"
#include "io/kube/requests/eviction.h"
#include "sim/controllers/budgets.h"

namespace berth::cli {
namespace {

using namespace std::chrono_literals;
using report::Step;

bool is_surprise(const Step& step) { return step.end == Step::End::elsewhere || step.end == Step::End::failed; }

bool is_short_of_budget(const ClusterState& cluster, const std::string& pod) {
  const std::optional<PodId> id = cluster.find_pod(pod);
  return id && std::ranges::any_of(budgets_of(cluster, cluster.pod(*id).object.meta),
                                   [](const api::DisruptionBudget* budget) { return budget->disruptions_allowed < 1; });
}

api::Selector siblings_of(const SimulatedCluster& simulated, const api::Meta& pod) {
  const api::Workload* owner = simulated.manifests().find_workload({pod.namespace_name, *pod.owner});
  return owner != nullptr ? owner->selector : api::Selector();
}

/// Makes the first move of a survey.
Step make_move(const RebalancePlan& survey, std::chrono::milliseconds patience) {
  const rebalance::Move& move = survey.proposal.moves.front();
  const api::Meta& pod = survey.pods.at(move.pod);
  const auto made = [&]() -> Result<Replacement> {
    const Result<ClusterAccess> access = survey.workspace->command_input().options.access();
    BERTH_TRY(access);
    ApiClient client(*access);
    return evict_and_follow(client, pod, siblings_of(survey.workspace->cluster(), pod), patience);
  }();
  if (!made) {
    return Step{.pod = move.pod, .end = Step::End::failed, .detail = made.error().message};
  }
  if (!made->refusal.empty()) {
    return Step{.pod = move.pod, .end = Step::End::dropped, .detail = "not moved: " + made->refusal};
  }
  Step step{.pod = move.pod, .replacement = made->pod, .node = made->node};
  const NodeTable& nodes = survey.cluster().nodes();
  if (const std::optional<NodeId> node = nodes.find(step.node);
      !node || (node != move.to && !move.ties.contains(*node))) {
    step.end = Step::End::elsewhere;
    step.detail = fmt::format("its replacement went to {}, and not to {}; is --config what the scheduler runs?",
                              step.node, nodes.name(move.to));
  }
  return step;
}

/// Plans again for the pods that are yet to move, and makes the first move. Nothing if none of them should now.
std::optional<Step> next_step(const RebalancePlan& plan, const std::multiset<std::string>& remaining,
                              std::chrono::milliseconds patience, std::set<WorkloadName>& distrusted) {
  OfflineOptions options = plan.workspace->command_input().options;
  options.is_quiet = true;
  rebalance::DeschedulerPolicy wishes = plan.wishes;
  wishes.only = remaining;
  // A budget's status lags behind the last replacement's becoming Ready.
  constexpr int most_tries = 10;
  std::optional<Step> step;
  for (int tries = 0; tries < most_tries; ++tries) {
    const Result<RebalancePlan> now = RebalancePlan::take(options, [&](Workspace&) { return wishes; });
    if (!now) {
      return Step{.pod = *remaining.begin(), .end = Step::End::failed, .detail = now.error().message};
    }
    step = now->proposal.moves.empty() ? std::nullopt : std::optional(make_move(*now, patience));
    if (step && is_surprise(*step)) {
      distrusted.insert(workload_of(now->pods.at(step->pod)));
    }
    if (step ? step->end != Step::End::dropped : !now->is_short_of_budget) {
      break;
    }
    std::this_thread::sleep_for(1s);
  }
  return step;
}

}  // namespace

Result<RebalancePlan> RebalancePlan::take(
    const OfflineOptions& options, const std::function<Result<rebalance::DeschedulerPolicy>(Workspace&)>& wishes) {
  auto opened = Workspace::open(options);
  BERTH_TRY(opened);
  Workspace& workspace = **opened;
  auto wished = wishes(workspace);
  BERTH_TRY(wished);
  wished->now = time_of_day();
  RebalancePlan survey{.workspace = std::move(*opened), .wishes = std::move(*wished)};
  const ClusterState& cluster = survey.cluster();
  for (const std::string& pod : survey.wishes.only.value_or(std::multiset<std::string>())) {
    survey.is_short_of_budget = survey.is_short_of_budget || cli::is_short_of_budget(cluster, pod);
    if (const std::optional<PodId> id = cluster.find_pod(pod)) {
      survey.pods[pod] = cluster.pod(*id).object.meta;
    }
  }
  workspace.plan();
  auto proposal = rebalance::propose(workspace.cluster(), workspace.scheduler(), survey.wishes);
  BERTH_TRY(proposal);
  survey.proposal = std::move(*proposal);
  workspace.command_input().timings.end_stage("rebalance");
  return survey;
}

std::vector<Step> carry_out(const RebalancePlan& plan, std::chrono::milliseconds patience,
                            std::set<WorkloadName>& distrusted, const std::function<void(const Step&)>& tell) {
  std::multiset<std::string> remaining;
  for (const rebalance::Move& move : plan.proposal.moves) {
    remaining.insert(move.pod);
  }
  std::vector<Step> steps;
  std::string why_not = "not moved, since the cluster has changed or a budget does not allow it";
  while (const std::optional<Step> step =
             remaining.empty() ? std::nullopt : next_step(plan, remaining, patience, distrusted)) {
    tell(steps.emplace_back(*step));
    const std::size_t moves = remaining.erase(step->pod);
    if (is_surprise(*step)) {
      why_not = "not moved, since an earlier step did not end as planned";
      break;
    }
    for (std::size_t later = 1; later < moves && step->end == Step::End::as_planned; ++later) {
      remaining.insert(step->replacement);
    }
  }
  for (const std::string& pod : remaining) {
    tell(steps.emplace_back(Step{.pod = pod, .end = Step::End::dropped, .detail = why_not}));
  }
  return steps;
}

}  // namespace berth::cli
