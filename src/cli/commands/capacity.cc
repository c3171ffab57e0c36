#include "base/text.h"
#include "cli/workspace.h"
#include "report/capacity_report.h"
#include "report/web/node_map.h"

namespace berth::cli {

Result<Outcome> capacity(const OfflineOptions& options, const std::string& name, std::optional<std::size_t> most) {
  const auto opened = Workspace::open_until_exit(options);
  BERTH_TRY(opened);
  Workspace& workspace = **opened;
  CommandInput& command_input = workspace.command_input();
  if (const std::size_t pending = workspace.plan().pending.size(); pending > 0) {
    command_input.warn({fmt::format("{} Pending already; berth explain tells why", counted(pending, "pod"))});
  }
  const auto subject = workspace.find(name);
  BERTH_TRY(subject);
  const ClusterState& cluster = workspace.cluster().state();
  const auto answer = with_progress("placing copies", [&] {
    return find_capacity(workspace.cluster(), workspace.scheduler(), *subject, most.value_or(most_copies));
  });
  BERTH_TRY(answer);
  workspace.leave_to_queues();
  command_input.timings.end_stage("count");
  if (options.output == "json") {
    report::write_json(command_input.page(), *answer, cluster);
  } else {
    report::write_table(command_input.page(), *answer, cluster);
    report::draw_map(command_input.page(), workspace.cluster());
  }
  return command_input.conclude(answer->fits > 0);
}

}  // namespace berth::cli
