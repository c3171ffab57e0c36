#include <iostream>

#include "cli/workspace.h"
#include "report/capacity_report.h"

namespace berth::cli {

Result<Outcome> capacity(const OfflineOptions& options, const std::string& name, std::optional<std::size_t> most) {
  const auto opened = Workspace::open(options);
  BERTH_TRY(opened);
  Workspace& workspace = **opened;
  Intake& intake = workspace.intake();
  const auto subject = find_subject(workspace.cluster(), name, intake.namespace_name);
  BERTH_TRY(subject);
  const auto answer = find_capacity(workspace.cluster(), workspace.scheduler(), *subject, most.value_or(most_copies));
  BERTH_TRY(answer);
  intake.timings.end_stage("count");
  if (options.output == "json") {
    report::write_json(std::cout, *answer, workspace.cluster().state());
  } else {
    report::write_table(intake.page(), *answer, workspace.cluster().state());
  }
  return answer->fits > 0 ? Outcome::fine : Outcome::pending;
}

}  // namespace berth::cli
