#include "cli/questions.h"
#include "report/status_report.h"
#include "report/web/node_map.h"

namespace berth::cli {
namespace {

Result<report::Topic> judge_zones(Workspace& workspace) {
  const std::size_t zones = workspace.cluster().state().nodes().topology(std::string(api::zone_label)).domain_count();
  std::vector<Weakness> weaknesses;
  if (zones > 1) {
    const Result<Survival> survival = play_outages(workspace, std::string(api::zone_label));
    BERTH_TRY(survival);
    weaknesses = find_weaknesses(*survival);
    std::erase_if(weaknesses,
                  [&](const Weakness& one) { return !workspace.is_asked_about(one.workload.namespace_name); });
    BERTH_TRY(diagnose(workspace, *survival, weaknesses,
                       workspace.command_input().options.all ? SIZE_MAX : report::most_topic_items));
  }
  return report::zone_topic(weaknesses, zones, workspace.scene());
}

report::Topic judge_upgrade(Workspace& workspace, const NodeSet& nodes) {
  upgrade::Roll roll = play_upgrade(workspace, {.nodes = nodes});
  std::erase_if(roll.blockers, [&](const upgrade::Blocker& one) {
    return !workspace.is_asked_about(one.subject.substr(0, one.subject.find('/')));
  });
  std::erase_if(roll.downtimes,
                [&](const auto& entry) { return !workspace.is_asked_about(entry.first.namespace_name); });
  return report::upgrade_topic(roll, workspace.scene());
}

}  // namespace

Result<Outcome> answer_status(Workspace& workspace) {
  CommandInput& command_input = workspace.command_input();
  SimulatedCluster& cluster = workspace.cluster();
  const cost::Bill bill = cost::make_bill(cluster);
  const NodeSet workers = worker_nodes(cluster);
  Plan plan = workspace.plan();
  workspace.narrow(plan);
  std::vector<PendingCase> cases = gather_cases(plan, cluster.state());
  BERTH_TRY(
      examine_cases(cluster, workspace.scheduler(), plan, cases,
                    {.most = command_input.options.all ? SIZE_MAX : report::most_topic_items, .with_fixes = false}));
  report::Topic pending = report::pending_topic(cases, plan, workspace.scene());
  report::draw_map(command_input.page(), cluster);
  const Result<report::Topic> zones = judge_zones(workspace);
  BERTH_TRY(zones);
  report::Topic waste = report::waste_topic(
      bill, sizing::size_fleet(cluster, !command_input.options.node_pools.empty()), workspace.scene());
  // The upgrade comes last, since it is not undone.
  const std::vector topics{std::move(pending), *zones, judge_upgrade(workspace, workers), std::move(waste)};
  command_input.timings.end_stage("status");
  command_input.wants_json() ? report::write_json(command_input.page(), topics)
                             : report::write_table(command_input.page(), topics);
  return command_input.conclude(std::ranges::all_of(topics, &report::Topic::is_fine));
}

Result<Outcome> status(const OfflineOptions& options) {
  const auto opened = Workspace::open_until_exit(options, status_needs);
  BERTH_TRY(opened);
  return answer_status(**opened);
}

}  // namespace berth::cli
