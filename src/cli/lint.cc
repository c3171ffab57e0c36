#include <iostream>

#include "cli/omissions.h"
#include "cli/workspace.h"
#include "report/lint_report.h"

namespace berth::cli {

Result<Outcome> lint(const OfflineOptions& options, const LintOptions& choices) {
  auto settings = berth::lint::make_settings(choices.only, choices.disabled, choices.thresholds);
  BERTH_TRY(settings);
  settings->applied_only = choices.applied_only;
  if (choices.lists_rules) {
    report::write_rules({.out = std::cout}, *settings);
    return Outcome::fine;
  }
  api::Pool pool;
  berth::lint::Inventory inventory(pool);
  const auto intake = Intake::read(options, [&](const api::Sighting& sighting) { inventory.observe(sighting); });
  BERTH_TRY(intake);
  inventory.settle();
  auto configuration = load_configuration(options.config);
  BERTH_TRY(configuration);
  const std::vector<api::Origin> profile_origins = configuration->profile_origins;
  Workspace workspace(*intake, std::move(*configuration));
  const bool has_nodes = !inventory.nodes.empty();
  if (has_nodes) {
    BERTH_TRY(workspace.assemble((*intake)->input));
    workspace.plan();
  } else {
    BERTH_TRY(check_lists((*intake)->input, workspace.scheduler().profiles()));
  }
  BERTH_TRY((*intake)->flush_warnings());
  const berth::lint::Report result = berth::lint::review({.inventory = inventory,
                                                          .scheduler = workspace.scheduler(),
                                                          .cluster = has_nodes ? &workspace.cluster() : nullptr,
                                                          .profile_origins = profile_origins},
                                                         *settings);
  (*intake)->timings.end_stage("lint");
  if (options.output == "json") {
    report::write_json((*intake)->page(), result);
  } else if (options.output == "sarif") {
    report::write_sarif((*intake)->page(), result, BERTH_VERSION);
  } else {
    report::write_table((*intake)->page(), result);
  }
  return (*intake)->conclude(result.findings.empty());
}

}  // namespace berth::cli
