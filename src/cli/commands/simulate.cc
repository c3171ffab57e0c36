#include "advice/simulation/simulate.h"

#include "base/text.h"
#include "cli/workspace.h"
#include "io/files/documents.h"
#include "report/simulation_report.h"
#include "report/web/node_map.h"

namespace berth::cli {
namespace {

std::vector<std::string> warnings_on_idle(std::span<const api::Autoscaler> autoscalers, const simulation::Load& load) {
  std::vector<std::string> warnings;
  for (const api::Autoscaler& scaler : autoscalers) {
    if (std::ranges::none_of(load.demands,
                             [&](const simulation::Demand& one) { return target_of(scaler) == one.workload; })) {
      warnings.push_back(fmt::format("{}PodAutoscaler {} is not played: there is no load for {} {}/{}",
                                     scaler.is_vertical ? "Vertical" : "Horizontal", scaler.meta.key(),
                                     scaler.target_kind, scaler.meta.namespace_name, scaler.target_name));
    }
  }
  return warnings;
}

}  // namespace

Result<Outcome> simulate(const OfflineOptions& options, const std::string& load_file) {
  const Result<api::Document> document = read_document(load_file);
  BERTH_TRY(document);
  const auto opened = Workspace::open_until_exit(options, {.needs_vertical_autoscalers = true});
  BERTH_TRY(opened);
  Workspace& workspace = **opened;
  CommandInput& command_input = workspace.command_input();
  const std::vector<api::Autoscaler>& autoscalers = workspace.command_input().input.autoscalers;
  const Result<simulation::Load> load = simulation::read_load(*document, load_file, command_input.namespace_name);
  BERTH_TRY(load);

  command_input.warn(warnings_on_idle(autoscalers, *load));

  // It begins at rest, with the nodes that the first pods need.
  workspace.plan();
  const Result<simulation::Outcome> outcome = [&] {
    ProgressBar bar("ticks");
    return simulation::simulate(workspace.cluster(), *load, autoscalers,
                                [&](std::size_t done, std::size_t total) { bar.show(done, total); });
  }();
  BERTH_TRY(outcome);
  if (const scaling::Fleet& fleet = workspace.cluster().autoscaling().fleet();
      outcome->cost && fleet.price().unpriced > 0) {
    const NodeTable& nodes = workspace.cluster().state().nodes();
    const NodeId example = *std::ranges::find_if(nodes.present(), [&](NodeId node) { return !fleet.price_of(node); });
    command_input.input.assumptions.insert(fmt::format("The cost leaves out {} with no price, such as {}.",
                                                       counted(fleet.price().unpriced, "node"), nodes.name(example)));
  }
  command_input.timings.end_stage("simulate");
  if (options.output == "json") {
    report::write_json(command_input.page(), *outcome);
  } else {
    report::draw_map(command_input.page(), workspace.cluster());
    report::write_table(command_input.page(), *outcome);
  }
  return command_input.conclude(outcome->pending_at_end == 0);
}

}  // namespace berth::cli
