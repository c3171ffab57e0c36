#include "advice/simulation/simulate.h"

#include "cli/workspace.h"
#include "io/files/documents.h"
#include "report/html_report.h"
#include "report/simulation_report.h"

namespace berth::cli {
namespace {

void warn_of_idle(std::span<const api::Autoscaler> autoscalers, const simulation::Load& load, bool shows_all) {
  std::vector<std::string> warnings;
  for (const api::Autoscaler& scaler : autoscalers) {
    if (std::ranges::none_of(load.demands,
                             [&](const simulation::Demand& one) { return target_of(scaler) == one.workload; })) {
      warnings.push_back(fmt::format("{}PodAutoscaler {} is not played: there is no load for {} {}/{}",
                                     scaler.is_vertical ? "Vertical" : "Horizontal", scaler.meta.key(),
                                     scaler.target_kind, scaler.meta.namespace_name, scaler.target_name));
    }
  }
  print_warnings(warnings, shows_all);
}

}  // namespace

Result<Outcome> simulate(const OfflineOptions& options, const std::string& load_file) {
  const Result<sizing::NodePools> pools = load_node_pools(options.node_pools);
  BERTH_TRY(pools);
  const Result<api::Document> document = read_document(load_file);
  BERTH_TRY(document);
  const auto opened =
      Workspace::open(options, {.needs_nodes = pools->pools.empty(), .needs_vertical_autoscalers = true});
  BERTH_TRY(opened);
  Workspace& workspace = **opened;
  CommandInput& command_input = workspace.command_input();
  const std::vector<api::Autoscaler>& autoscalers = workspace.command_input().input.autoscalers;
  const Result<simulation::Load> load = simulation::read_load(*document, load_file, command_input.namespace_name);
  BERTH_TRY(load);

  warn_of_idle(autoscalers, *load, options.all);

  // It begins at rest, with the nodes that the first pods need.
  sizing::Sizer sizer(workspace.cluster(), workspace.scheduler(), *pools);
  workspace.plan(std::bind_front(&sizing::Sizer::provide, &sizer));
  sizing::Fleet fleet(workspace.cluster(), *pools);
  const Result<simulation::Outcome> outcome = [&] {
    ProgressBar bar("ticks");
    return simulation::simulate(workspace.cluster(), fleet, *load, autoscalers,
                                [&](std::size_t done, std::size_t total) { bar.show(done, total); });
  }();
  BERTH_TRY(outcome);
  command_input.timings.end_stage("simulate");
  if (options.output == "json") {
    report::write_json(command_input.page(), *outcome);
  } else if (options.output == "html") {
    report::write_page(command_input.page(), *outcome, workspace.cluster().state());
  } else {
    report::write_table(command_input.page(), *outcome);
  }
  return command_input.conclude(outcome->pending_at_end == 0);
}

}  // namespace berth::cli
