#include <algorithm>
#include <iostream>

#include "cli/workspace.h"
#include "report/html_report.h"
#include "report/plan/plan_report.h"
#include "report/sizing_report.h"

namespace berth::cli {
namespace {

void note_inaction(const OfflineOptions& options, const SimulatedCluster& cluster, const Plan& plan) {
  if (!plan.is_complete() || plan.pods_placed() > 0 || !plan.deleted.empty() || !options.what_if.empty() ||
      !options.node_pools.empty()) {
    return;
  }
  if (!cluster.controllers().all().empty()) {
    std::cerr << "There is nothing to place. The workloads that are being applied have their pods already.\n";
  } else if (std::ranges::none_of(options.sources, &OfflineOptions::Source::applied)) {
    std::cerr << "There is nothing to place. Objects with a metadata.uid are taken as the cluster's present state; "
                 "to plan an edited dump, read it with --apply.\n";
  }
}

Result<Outcome> compare(const OfflineOptions& options) {
  if (options.output == "html") {
    return fail("--compare-config prints a table or JSON; for a page, plan with each configuration in turn");
  }
  const auto command_input = CommandInput::read(options);
  BERTH_TRY(command_input);
  auto first_configuration = load_configuration(options.config);
  BERTH_TRY(first_configuration);
  auto second_configuration = load_configuration(options.compared_config);
  BERTH_TRY(second_configuration);
  Workspace first(*command_input, *first_configuration);
  Workspace second(*command_input, *second_configuration);
  api::Input again = (*command_input)->input;
  BERTH_TRY(first.assemble((*command_input)->input));
  BERTH_TRY(second.assemble(again));
  const Plan first_plan = first.plan();
  const Plan second_plan = second.plan();
  const report::ComparedPlan left{.configuration = options.config.empty() ? "default" : options.config,
                                  .plan = first_plan,
                                  .cluster = first.cluster().state()};
  const report::ComparedPlan right{
      .configuration = options.compared_config, .plan = second_plan, .cluster = second.cluster().state()};
  options.output == "json" ? report::write_comparison_json((*command_input)->page(), left, right)
                           : report::write_comparison((*command_input)->page(), left, right);
  return (*command_input)->conclude(first_plan.is_complete() && second_plan.is_complete());
}

}  // namespace

Result<Outcome> plan(const OfflineOptions& options) {
  if (!options.compared_config.empty()) {
    return compare(options);
  }
  const auto opened = Workspace::open_until_exit(options);
  BERTH_TRY(opened);
  Workspace& workspace = **opened;
  const ClusterState& cluster = workspace.cluster().state();
  const Plan result = workspace.plan();
  const sizing::Sizing sizes = sizing::size_fleet(workspace.cluster(), !options.node_pools.empty());
  if (workspace.command_input().input.not_judged.empty()) {
    note_inaction(options, workspace.cluster(), result);
  }
  if (options.output == "json") {
    report::write_json(workspace.command_input().page(), result, cluster, &sizes);
  } else if (options.output == "html") {
    std::vector<PendingCase> cases = gather_cases(result, cluster);
    examine_cases(workspace.cluster(), workspace.scheduler(), result, cases, options.most_explained());
    report::write_page(workspace.command_input().page(), result, cases, workspace.scene(), &sizes);
  } else {
    report::write_table(workspace.command_input().page(), result, cluster, workspace.scheduler());
    report::write_table(workspace.command_input().page(), sizes);
  }
  workspace.command_input().timings.end_stage("report");
  return workspace.command_input().conclude(result.is_complete());
}

}  // namespace berth::cli
