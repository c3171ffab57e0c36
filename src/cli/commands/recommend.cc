#include "cli/usage.h"
#include "report/sizing_report.h"

namespace berth::cli {

Result<Outcome> recommend(const OfflineOptions& options, const RecommendOptions& choices) {
  UsageReader usage(choices);
  if (!usage.is_asked()) {
    return fail("there is no usage to go by; give --prometheus, or saved answers with --cpu-usage and --memory-usage");
  }
  const auto opened = Workspace::open_until_exit(options, usage.watching({.needs_nodes = false}));
  BERTH_TRY(opened);
  Workspace& workspace = **opened;
  workspace.plan();
  const auto found = usage.recommend(workspace, false);
  BERTH_TRY(found);
  const sizing::Recommendation& advice = found->value();
  if (options.output == "kustomize") {
    write_kustomization(advice, workspace.cluster().state());
  } else if (options.output == "json") {
    report::write_json(workspace.command_input().page(), advice, workspace.scene());
  } else {
    report::write_table(workspace.command_input().page(), advice, workspace.scene());
  }
  return workspace.command_input().conclude(advice.unplaced.empty());
}

}  // namespace berth::cli
