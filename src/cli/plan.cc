#include <algorithm>
#include <iostream>

#include "cli/workspace.h"
#include "report/json_report.h"
#include "report/plan_table.h"

namespace berth::cli {
namespace {

Plan plan_with_progress(Workspace& workspace) {
  ProgressBar bar;
  return make_plan(workspace.cluster(), workspace.scheduler(),
                   [&](std::size_t placed, std::size_t queued) { bar.show(placed, placed + queued); });
}

}  // namespace

Result<Outcome> plan(const OfflineOptions& options) {
  const auto opened = Workspace::open(options);
  BERTH_TRY(opened);
  Workspace& workspace = **opened;
  const Plan result = plan_with_progress(workspace);
  workspace.timings().end_stage("schedule");
  const bool is_complete = result.pending.empty() && result.unmade.empty();
  if (is_complete && result.placed.empty() && result.deleted.empty() &&
      std::ranges::none_of(options.sources, &OfflineOptions::Source::applied)) {
    std::cerr << "There is nothing to place. Objects with a metadata.uid are taken as the cluster's present state; "
                 "to plan an edited dump, read it with --apply.\n";
  }
  if (options.output == "json") {
    write_json(std::cout, result, workspace.cluster().state());
  } else {
    write_table(workspace.page(), result, workspace.cluster().state(), workspace.scheduler());
  }
  workspace.timings().end_stage("report");
  return is_complete ? Outcome::fine : Outcome::pending;
}

}  // namespace berth::cli
