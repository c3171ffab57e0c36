#include "base/text.h"
#include "cli/questions.h"
#include "report/survive_report.h"
#include "report/web/colourings.h"

namespace berth::cli {

Result<Survival> play_outages(Workspace& workspace, const std::string& by) {
  const ClusterState& cluster = workspace.cluster().state();
  for (const PodId pod : cluster.all_pods()) {
    if (eviction_outcome_of(cluster.pod(pod).object.meta) == EvictionOutcome::replaced) {
      workspace.leave_to_its_scheduler(pod);
    }
  }
  ProgressBar bar("outages" + workspace.command_input().options.progress_suffix);
  return try_outages(workspace.cluster(), outage_key(cluster, by), workspace.sharing(bar));
}

Result<> diagnose(Workspace& workspace, const Survival& survival, std::vector<Weakness>& weaknesses, std::size_t most) {
  ProgressBar bar("searches for fixes");
  return diagnose_weaknesses(workspace.cluster(), survival, weaknesses, most, workspace.sharing(bar));
}

Result<Outcome> answer_survive(Workspace& workspace, const std::string& by) {
  CommandInput& command_input = workspace.command_input();
  if (const std::size_t pending = workspace.plan().pending.size(); pending > 0) {
    command_input.warn({fmt::format("{} Pending even with every node up, and left out; berth explain tells why",
                                    counted(pending, "pod"))});
  }
  const Result<Survival> survival = play_outages(workspace, by);
  BERTH_TRY(survival);
  std::vector<Weakness> weaknesses = find_weaknesses(*survival);
  BERTH_TRY(
      diagnose(workspace, *survival, weaknesses, report::weaknesses_shown(command_input.page(), weaknesses.size())));
  command_input.timings.end_stage("survive");
  if (command_input.wants_json()) {
    report::write_json(command_input.page(), *survival, weaknesses, workspace.cluster().state());
  } else {
    report::write_table(command_input.page(), *survival, weaknesses, workspace.scene());
    report::draw_map(command_input.page(), workspace.cluster(), {report::by_outage(*survival)});
  }
  command_input.timings.end_stage("report");
  return command_input.conclude(weaknesses.empty());
}

Result<Outcome> survive(const OfflineOptions& options, const std::string& by) {
  const auto opened = Workspace::open_until_exit(options);
  BERTH_TRY(opened);
  return answer_survive(**opened, by);
}

}  // namespace berth::cli
