#include <iostream>

#include "cli/omissions.h"
#include "cli/workspace.h"
#include "report/lint_report.h"

namespace berth::cli {

Result<Outcome> run_lint(const OfflineOptions& options, const LintOptions& choices) {
  auto settings = lint::make_settings(choices.only, choices.disabled, choices.thresholds);
  BERTH_TRY(settings);
  settings->applied_only = choices.applied_only;
  if (choices.lists_rules) {
    report::write_rules({.out = std::cout, .width = output_width()}, *settings);
    return Outcome::fine;
  }
  api::Pool pool;
  lint::ObjectIndex inventory(pool);
  const auto command_input = CommandInput::read(
      options, {.observer = [&](const api::ObservedObject& observed) { inventory.observe(observed); },
                .needs_vertical_autoscalers = true});
  BERTH_TRY(command_input);
  inventory.settle();
  auto configuration = choose_configuration(**command_input);
  BERTH_TRY(configuration);
  const std::vector<api::Origin> profile_origins = configuration->profile_origins;
  Workspace workspace(*command_input, *configuration);
  const bool has_nodes = !inventory.nodes.empty();
  if (has_nodes) {
    BERTH_TRY(workspace.assemble((*command_input)->input));
    workspace.plan();
  } else {
    BERTH_TRY(check_lists((*command_input)->input, workspace.scheduler().profiles()));
  }
  BERTH_TRY((*command_input)->flush_warnings());
  const lint::Report result = with_progress("checking the rules", [&] {
    return lint::review({.inventory = inventory,
                         .scheduler = workspace.scheduler(),
                         .cluster = has_nodes ? &workspace.cluster() : nullptr,
                         .profile_origins = profile_origins},
                        *settings);
  });
  (*command_input)->timings.end_stage("lint");
  if (options.output == "json") {
    report::write_json((*command_input)->page(), result);
  } else if (options.output == "sarif") {
    report::write_sarif((*command_input)->page(), result, BERTH_VERSION);
  } else {
    report::write_table((*command_input)->page(), result);
  }
  return (*command_input)->conclude(result.findings.empty());
}

}  // namespace berth::cli
