#include <algorithm>
#include <iostream>

#include "cli/questions.h"
#include "report/explain/explain_report.h"
#include "report/plan/plan_report.h"
#include "report/sizing_report.h"
#include "report/web/colourings.h"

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

/// A page has room for the causes and the fixes too, and they come first.
Result<> draw_plan(Workspace& workspace, const Plan& plan, const sizing::Sizing& sizes) {
  CommandInput& command_input = workspace.command_input();
  const ClusterState& cluster = workspace.cluster().state();
  std::vector<PendingCase> cases = gather_cases(plan, cluster);
  BERTH_TRY(workspace.examine(plan, cases));
  const report::Page page = command_input.page();
  if (!cases.empty()) {
    report::write_overview(page, cases, workspace.scene());
    page.line("");
  }
  report::write_table(page, plan, cluster, workspace.scheduler());
  report::write_table(page, sizes);
  report::draw_map(page, workspace.cluster(), report::by_verdicts(cases, cluster, false));
  return {};
}

}  // namespace

Result<Outcome> answer_plan(Workspace& workspace) {
  CommandInput& command_input = workspace.command_input();
  const OfflineOptions& options = command_input.options;
  const ClusterState& cluster = workspace.cluster().state();
  const Plan result = workspace.plan();
  const sizing::Sizing sizes = sizing::size_fleet(workspace.cluster(), !options.node_pools.empty());
  if (command_input.input.not_judged.empty() && !options.is_quiet) {
    note_inaction(options, workspace.cluster(), result);
  }
  if (command_input.wants_json()) {
    report::write_json(command_input.page(), result, cluster, &sizes);
  } else if (command_input.page().is_web) {
    BERTH_TRY(draw_plan(workspace, result, sizes));
  } else {
    report::write_table(command_input.page(), result, cluster, workspace.scheduler());
    report::write_table(command_input.page(), sizes);
  }
  command_input.timings.end_stage("report");
  return command_input.conclude(result.is_complete());
}

Result<Outcome> plan(const OfflineOptions& options) {
  if (!options.compared_config.empty()) {
    return compare(options);
  }
  const auto opened = Workspace::open_until_exit(options);
  BERTH_TRY(opened);
  return answer_plan(**opened);
}

}  // namespace berth::cli
