#include <iostream>

#include "cli/workspace.h"
#include "report/explain_table.h"
#include "report/json_report.h"

namespace berth::cli {

Result<Outcome> explain(const OfflineOptions& options, const std::string& pod) {
  const auto opened = Workspace::open(options);
  BERTH_TRY(opened);
  Workspace& workspace = **opened;
  ClusterState& cluster = workspace.cluster().state();
  const auto id = find_named_pod(workspace.cluster(), pod, workspace.namespace_name());
  BERTH_TRY(id);
  const PodExplanation answer = explain_pod(cluster, workspace.scheduler(), *id);
  workspace.timings().end_stage("explain");
  if (options.output == "json") {
    write_json(std::cout, answer, cluster);
  } else {
    write_table(workspace.page(), answer, cluster);
  }
  workspace.timings().end_stage("report");
  return answer.explanation.decision.node || !answer.bound_to.empty() ? Outcome::fine : Outcome::pending;
}

}  // namespace berth::cli
