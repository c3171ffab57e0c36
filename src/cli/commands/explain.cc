#include <algorithm>
#include <iostream>
#include <nlohmann/json.hpp>

#include "advice/subject.h"
#include "base/text.h"
#include "cli/questions.h"
#include "io/kube/requests/pod_timeline.h"
#include "report/explain/explain_report.h"
#include "report/explain/node_report.h"
#include "report/footer.h"
#include "report/timeline_report.h"
#include "report/web/colourings.h"
#include "sim/node_changes.h"

namespace berth::cli {
namespace {

/// Empty unless the pod is bound on a live cluster.
api::Timeline timeline_of(const OfflineOptions& options, const api::Pod& pod) {
  if (!options.live || pod.node_name.empty() || pod.meta.uid.empty()) {
    return {};
  }
  const Result<ClusterAccess> access = options.access();
  return access ? read_timeline(*access,
                                {.namespace_name = pod.meta.namespace_name, .name = pod.meta.name, .uid = pod.meta.uid})
                : api::Timeline();
}

Outcome explain_one(Workspace& workspace, PodId pod) {
  CommandInput& command_input = workspace.command_input();
  if (workspace.leave_to_its_scheduler(pod)) {
    command_input.wants_json() ? report::print(command_input.page(), report::roomy_object()) : void();
    return command_input.conclude(true);
  }
  const api::Timeline timeline = timeline_of(command_input.options, workspace.cluster().state().pod(pod).object);
  const PodExplanation answer =
      explain_pod(workspace.cluster(), workspace.scheduler(), pod, workspace.scene().kubectl_flags);
  command_input.timings.end_stage("explain");
  if (command_input.wants_json()) {
    report::write_json(command_input.page(), answer, workspace.scene(), timeline);
  } else {
    report::draw_map(command_input.page(), workspace.cluster(),
                     {report::by_verdict(answer, workspace.cluster().state())});
    report::write_table(command_input.page(), answer, workspace.scene());
    report::write_table(command_input.page(), timeline);
  }
  command_input.timings.end_stage("report");
  return command_input.conclude((answer.explanation.decision.node || !answer.bound_to.empty()) &&
                                answer.shortfalls.empty());
}

/// A pod can fit by itself, and still stay Pending once its siblings have their places.
void note_waiting_siblings(const ClusterState& cluster, PodId pod) {
  const WorkloadName workload = workload_of(cluster.pod(pod).object.meta);
  const auto waiting = std::ranges::count_if(pods_of(cluster, workload),
                                             [&](PodId other) { return other != pod && !cluster.pod(other).node; });
  if (waiting > 0 && !cluster.pod(pod).node) {
    std::cerr << printable(fmt::format(
                     "This pod is judged alone. To have the other {} of its workload placed too, explain {}.", waiting,
                     workload.to_string()))
              << '\n';
  }
}

void note_none_pending(Workspace& workspace, const WorkloadName& workload, const std::vector<PodId>& pods) {
  const ClusterState& cluster = workspace.cluster().state();
  if (workspace.command_input().wants_json() ||
      workspace.cluster().other_schedulers().serve(cluster.pod(pods.back()).object)) {
    return;
  }
  const auto unready = std::ranges::count_if(pods, [&](PodId pod) { return !is_ready(cluster, pod); });
  workspace.command_input().page().line(
      fmt::format("No pod of {} is Pending{}. Here is {}.", workload.to_string(),
                  unready > 0 ? fmt::format(", but it has {} not Ready; kubectl describe tells why", unready) : "",
                  pods.size() == 1 ? "its only pod" : fmt::format("one of its {} pods", pods.size())));
}

/// An autoscaler buys for all the Pending pods together, and a queue admits them in its own order.
bool needs_a_plan(SimulatedCluster& cluster, PodId pod) {
  if (!cluster.state().pod(pod).object.spec->handling->queue_hold.empty()) {
    return true;
  }
  if (!cluster.autoscaling().adds_nodes() || cluster.state().pod(pod).node) {
    return false;
  }
  const Decision decision = cluster.scheduler().decide(pod);
  return decision.node ? cluster.autoscaling().fleet().launch_of(*decision.node) != nullptr
                       : !decision.post_filter.preemption;
}

/// The NAME of "node/NAME".
std::optional<std::string> node_named_by(const std::string& name) {
  const std::vector<std::string> parts = split(name, "/");
  const bool is_node = parts.size() == 2 && (parts[0] == "node" || parts[0] == "nodes" || parts[0] == "no");
  return is_node ? std::optional(parts[1]) : std::nullopt;
}

Result<Outcome> explain_a_node(Workspace& workspace, const std::string& name) {
  workspace.plan();
  const Result<NodeSet> nodes = find_nodes(workspace.cluster().state(), name);
  BERTH_TRY(nodes);
  if (nodes->count() > 1) {
    return fail("{} is {}; name one", name, counted(nodes->count(), "node"));
  }
  const NodeExplanation answer = explain_node(workspace.cluster(), *nodes->begin());
  report::draw_map(workspace.command_input().page(), workspace.cluster());
  workspace.command_input().wants_json()
      ? report::write_json(workspace.command_input().page(), answer, workspace.scene())
      : report::write_table(workspace.command_input().page(), answer, workspace.scene());
  return workspace.command_input().conclude(true);
}

/// Of pods that all get a node, one that waits for a new node is the most telling. `workload` may be null.
Result<Outcome> explain_placed(Workspace& workspace, const WorkloadName* workload, const std::vector<PodId>& pods) {
  const auto waits = [&](PodId pod) { return workspace.cluster().autoscaling().is_on_new_node(pod); };
  const auto waiting = std::ranges::find_if(pods, waits);
  if (const auto count = std::ranges::count_if(pods, waits);
      workload != nullptr && count > 1 && !workspace.command_input().wants_json()) {
    workspace.command_input().page().line(
        fmt::format("{} pods of {} wait for new nodes. Here is one of them.", count, workload->to_string()));
  }
  if (workload != nullptr && waiting == pods.end()) {
    note_none_pending(workspace, *workload, pods);
  }
  return explain_one(workspace, waiting != pods.end() ? *waiting : pods.back());
}

/// Everything that a plan leaves Pending, or only what is of one workload or is one pod.
Result<Outcome> explain_planned(Workspace& workspace, const std::string& name) {
  CommandInput& command_input = workspace.command_input();
  const ClusterState& cluster = workspace.cluster().state();
  Plan plan = workspace.plan();
  const Plan whole = plan;  // A fix has to share the room with the pods of every namespace.
  name.empty() ? workspace.narrow(plan) : void();
  std::vector<PendingCase> cases = gather_cases(plan, cluster);
  if (!name.empty()) {
    const auto subject = workspace.find(name);
    BERTH_TRY(subject);
    const auto* workload = std::get_if<WorkloadName>(&*subject);
    const std::vector<PodId> pods =
        workload != nullptr ? pods_of(cluster, *workload) : std::vector{std::get<PodId>(*subject)};
    plan.shortfalls =
        plan.shortfalls.of(workload != nullptr ? *workload : workload_of(cluster.pod(pods.front()).object.meta));
    const bool has_run =
        workload != nullptr && std::ranges::count(plan.completed, *workload, &CompletedPod::workload) > 0;
    if (pods.empty() && plan.shortfalls.empty() && !has_run) {
      return fail("{} has no pods; berth capacity tells how many would fit", name);
    }
    keep_pods(cases, [&](PodId pod) { return std::ranges::binary_search(pods, pod); });
    if (cases.empty() && plan.shortfalls.empty() && !pods.empty()) {
      return explain_placed(workspace, workload, pods);
    }
  }
  BERTH_TRY(workspace.examine(whole, cases));
  command_input.timings.end_stage("explain");
  if (!command_input.wants_json()) {
    report::write_table(command_input.page(), cases, plan, !name.empty(), workspace.scene());
    report::draw_map(command_input.page(), workspace.cluster(), report::by_verdicts(cases, cluster, true));
  } else if (!name.empty() && !cases.empty()) {
    report::write_json(command_input.page(), cases, plan.shortfalls, workspace.scene());
  } else {
    report::write_json(command_input.page(), cases, plan, workspace.scene());
  }
  command_input.timings.end_stage("report");
  return command_input.conclude(cases.empty() && plan.shortfalls.empty() && plan.scenario_result.is_harmless());
}

}  // namespace

Needs needs_to_explain(const std::string& name) {
  return {.needs_budgets_after_plan = node_named_by(name).has_value()};
}

Result<Outcome> answer_explain(Workspace& workspace, const std::string& name) {
  const OfflineOptions& options = workspace.command_input().options;
  if (const std::optional<std::string> node = node_named_by(name)) {
    return explain_a_node(workspace, *node);
  }
  if (name.empty() || !options.what_if.empty()) {
    return explain_planned(workspace, name);
  }
  workspace.cluster().finish_terminations();
  workspace.cluster().reconcile();
  const auto subject = workspace.find(name);
  if (!subject) {
    return explain_planned(workspace, name);  // The pod may have been refused, or may be made later.
  }
  if (const auto* pod = std::get_if<PodId>(&*subject); pod != nullptr && !needs_a_plan(workspace.cluster(), *pod)) {
    if (options.output == "table") {
      note_waiting_siblings(workspace.cluster().state(), *pod);
    }
    return explain_one(workspace, *pod);
  }
  return explain_planned(workspace, name);
}

Result<Outcome> explain(const OfflineOptions& options, const std::string& name) {
  const auto opened = Workspace::open_until_exit(options, needs_to_explain(name));
  BERTH_TRY(opened);
  return answer_explain(**opened, name);
}

}  // namespace berth::cli
