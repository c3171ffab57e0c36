#include "base/text.h"
#include "cli/workspace.h"
#include "report/html_report.h"
#include "report/survive_report.h"

namespace berth::cli {
namespace {

std::string label_key(const ClusterState& cluster, const std::string& by) {
  if (!cluster.nodes().topology(by).labelled().empty()) {
    return by;
  }
  if (by == "zone" || by == "region") {
    return std::string(by == "zone" ? api::zone_label : api::region_label);
  }
  return by == "node" ? "" : by;
}

}  // namespace

Result<Outcome> survive(const OfflineOptions& options, const std::string& by) {
  const auto opened = Workspace::open_until_exit(options);
  BERTH_TRY(opened);
  Workspace& workspace = **opened;
  CommandInput& command_input = workspace.command_input();
  ClusterState& cluster = workspace.cluster().state();
  if (const std::size_t pending = workspace.plan().pending.size(); pending > 0) {
    print_warnings({fmt::format("{} Pending even with every node up, and left out; berth explain tells why",
                                counted(pending, "pod"))},
                   true);
  }
  for (const PodId pod : cluster.all_pods()) {
    if (eviction_outcome_of(cluster.pod(pod).object.meta) == EvictionOutcome::replaced) {
      workspace.leave_to_its_scheduler(pod);
    }
  }
  const Result<Survival> survival = [&] {
    ProgressBar bar("outages");
    return try_outages(workspace.cluster(), label_key(cluster, by),
                       {.progress = [&](std::size_t done, std::size_t total) { bar.show(done, total); },
                        .assumptions = &command_input.input.assumptions});
  }();
  BERTH_TRY(survival);
  command_input.timings.end_stage("survive");
  if (options.output == "json") {
    report::write_json(command_input.page(), *survival, cluster);
  } else if (options.output == "html") {
    report::write_page(command_input.page(), *survival, cluster);
  } else {
    report::write_table(command_input.page(), *survival);
  }
  command_input.timings.end_stage("report");
  return command_input.conclude(survival->survived() == survival->outages.size());
}

}  // namespace berth::cli
