#include <algorithm>

#include "base/shell.h"
#include "base/text.h"
#include "cli/questions.h"
#include "io/files/api_schema.h"
#include "report/upgrade_report.h"
#include "report/web/node_map.h"
#include "sim/autoscalers/node_autoscaling.h"
#include "sim/node_changes.h"

namespace berth::cli {
namespace {

/// Neither a lost node nor one that is yet to join needs replacing.
NodeSet running_among(const SimulatedCluster& cluster, NodeSet nodes) {
  for (const NodeId node : cluster.state().nodes().present()) {
    if (cluster.state().nodes()[node].allocatable.empty() || cluster.autoscaling().fleet().launch_of(node) != nullptr) {
      nodes.erase(node);
    }
  }
  return nodes;
}

Result<NodeSet> nodes_to_replace(const SimulatedCluster& cluster, const std::vector<std::string>& texts) {
  if (texts.empty()) {
    return worker_nodes(cluster);
  }
  NodeSet all(cluster.state().nodes().capacity());
  for (const std::string& text : texts) {
    const Result<NodeSet> nodes = find_nodes(cluster.state(), text);
    BERTH_TRY(nodes);
    all |= *nodes;
  }
  return running_among(cluster, std::move(all));
}

/// All that can be told from the input and the configuration alone.
Result<upgrade::VersionChange> judge_target(const api::Input& input, Configuration configuration,
                                            api::KubeVersion target) {
  const bool is_known = input.version.source != api::VersionChoice::Source::none;
  if (is_known && target.is_of_earlier_series_than(input.version.found)) {
    return fail("--to {} is older than the cluster: {}", target.minor_name(), input.version.to_string());
  }
  configuration.features = api::Features(target, input.gates);
  upgrade::VersionChange change{.target = target,
                                .steps = is_known ? input.version.found.steps_to(target) : std::vector{target},
                                .refused_settings = configuration.objections()};
  for (const std::string& objection : configuration.features.objections_to(input.gates)) {
    change.refused_settings.push_back("--feature-gates: " + objection);
  }
  for (const api::ApiUse& use : input.api_uses) {
    if (const std::optional<std::string> objection = objection_to(use, configuration.features)) {
      change.removed_apis.push_back({.place = fmt::format("{}:{}", *use.origin.source, use.place.line),
                                     .object = fmt::format("{} {}", use.kind, use.name),
                                     .api_version = use.api_version,
                                     .reason = use.is_field() ? use.place.field + ": " + *objection : *objection});
    }
  }
  return change;
}

/// The cluster once its control plane has the new version, which comes before any node has it.
Result<std::unique_ptr<Workspace>> upgrade_control_plane(const std::shared_ptr<CommandInput>& command_input,
                                                         const Configuration& configuration,
                                                         upgrade::VersionChange& change) {
  api::Input& input = command_input->input;
  Workspace present(command_input, configuration, input.features());
  auto upgraded = std::make_unique<Workspace>(command_input, configuration, api::Features(change.target, input.gates));
  api::Input same = input;
  BERTH_TRY(upgraded->assemble(input, {.needs_budgets_after_plan = true}));
  BERTH_TRY(present.assemble(same));
  change.skewed_kubelets = upgrade::find_skewed_kubelets(present.cluster().state(), change.target);
  change.placements = upgrade::compare_placements(present.cluster(), upgraded->cluster());
  return upgraded;
}

}  // namespace

NodeSet worker_nodes(const SimulatedCluster& cluster) {
  const NodeTable& nodes = cluster.state().nodes();
  return running_among(cluster, nodes.present() - nodes.topology(std::string(api::control_plane_label)).labelled());
}

upgrade::Roll play_upgrade(Workspace& workspace, upgrade::Strategy strategy) {
  const ClusterState& cluster = workspace.cluster().state();
  strategy.nodes.grow(cluster.nodes().capacity());
  for (const PodId pod : cluster.all_pods()) {
    const PodRecord& record = cluster.pod(pod);
    if (record.node && strategy.nodes.contains(*record.node) &&
        eviction_outcome_of(record.object.meta) == EvictionOutcome::replaced) {
      workspace.leave_to_its_scheduler(pod);
    }
  }
  ProgressBar bar("nodes");
  return upgrade::roll_nodes(workspace.cluster(), strategy,
                             [&](std::size_t done, std::size_t total) { bar.show(done, total); });
}

Result<Outcome> run_upgrade(const OfflineOptions& options, const UpgradeOptions& choices) {
  if (choices.surge + choices.max_unavailable == 0) {
    return fail("--surge and --max-unavailable are both 0, so no node could be replaced");
  }
  const auto read = CommandInput::read(options, {.accepts_removed_apis = choices.target.has_value()});
  BERTH_TRY(read);
  CommandInput& command_input = **read;
  const Result<Configuration> configuration = choose_configuration(command_input);
  BERTH_TRY(configuration);
  std::optional<upgrade::VersionChange> change;
  Result<std::unique_ptr<Workspace>> opened;
  if (choices.target) {
    const auto judged = judge_target(command_input.input, *configuration, *choices.target);
    BERTH_TRY(judged);
    opened = upgrade_control_plane(*read, *configuration, change.emplace(*judged));
    BERTH_TRY(opened);
  } else {
    opened = std::make_unique<Workspace>(*read, *configuration);
    BERTH_TRY((*opened)->assemble(command_input.input, {.needs_budgets_after_plan = true}));
  }
  Workspace& workspace = **opened;
  const Result<NodeSet> nodes = nodes_to_replace(workspace.cluster(), choices.nodes);
  BERTH_TRY(nodes);
  if (nodes->empty()) {
    return fail("every node is of the control plane; name those to replace with --nodes");
  }
  if (const std::size_t pending = workspace.plan().pending.size(); pending > 0) {
    command_input.warn(
        {fmt::format("{} Pending before any node is replaced; berth explain tells why", counted(pending, "pod"))});
  }
  report::draw_map(command_input.page(), workspace.cluster());
  upgrade::Roll roll =
      play_upgrade(workspace, {.nodes = *nodes, .surge = choices.surge, .max_unavailable = choices.max_unavailable});
  for (const report::ReportContext scene = workspace.scene(); const std::string& flag : scene.kubectl_flags) {
    for (upgrade::Blocker& blocker : roll.blockers) {
      blocker.command += blocker.command.empty() ? "" : " " + shell_quoted(flag);
    }
  }
  command_input.timings.end_stage("upgrade");
  options.output == "json" ? report::write_json(command_input.page(), roll, change)
                           : report::write_table(command_input.page(), roll, change);
  return command_input.conclude(roll.blockers.empty() && roll.downtimes.empty() && (!change || change->is_harmless()));
}

}  // namespace berth::cli
