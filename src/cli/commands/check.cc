#include "advice/check/check.h"

#include <algorithm>

#include "advice/check/baseline.h"
#include "cli/questions.h"
#include "report/check_report.h"
#include "report/lint_report.h"
#include "report/web/node_map.h"

namespace berth::cli {
namespace {

/// One of the two clusters, with all that it takes to judge it.
struct CheckedCluster {
  api::Pool pool;
  lint::ObjectIndex inventory{pool};
  std::unique_ptr<Workspace> workspace;

  Result<check::Side> judge(const std::shared_ptr<CommandInput>& command_input, const Configuration& configuration,
                            const lint::Settings& settings, const std::string& outage, const Needs& needs) {
    inventory.settle();
    workspace = std::make_unique<Workspace>(command_input, configuration);
    BERTH_TRY(workspace->assemble(command_input->input, needs));
    check::Side side{.cluster = workspace->cluster(), .plan = workspace->plan()};
    side.lint = with_progress("checking the rules", [&] {
      return lint::review({.inventory = inventory,
                           .scheduler = workspace->scheduler(),
                           .cluster = &side.cluster,
                           .profile_origins = configuration.profile_origins},
                          settings);
    });
    if (!outage.empty() && side.cluster.state().nodes().size() > 0) {
      Result<Survival> survival = play_outages(*workspace, outage);
      BERTH_TRY(survival);
      side.survival = std::move(*survival);
    }
    return side;
  }
};

std::set<WorkloadName> applied_by_change(const SimulatedCluster& cluster, const check::Baseline& baseline) {
  std::set<WorkloadName> applied;
  for (const auto& [name, manifest] : cluster.manifests().workloads()) {
    if (manifest.is_applied() && !baseline.is_cluster_file(*manifest.origin.source)) {
      applied.insert(name);
    }
  }
  return applied;
}

/// What could not be judged without the change either is not held against it, unless the change applies that workload.
void forgive_unjudged(const api::Input& before, const std::set<WorkloadName>& applied, api::Input& after) {
  std::set<std::string> names;
  for (const WorkloadName& name : applied) {
    names.insert(name.namespace_name + "/" + name.resource());
  }
  std::erase_if(after.not_judged, [&](const api::NotJudged& one) {
    return std::ranges::binary_search(before.not_judged, one) && !names.contains(one.object);
  });
}

/// A file that has only kinds which bear on no pod's place, such as a ConfigMap, is a change too.
bool holds_a_change(const OfflineOptions& options, const api::Input& input, const check::Baseline& baseline) {
  const std::size_t sources = options.sources.size() + (options.live ? 1 : 0);
  return baseline.has_change() || sources > std::max<std::size_t>(1, baseline.stored_sources()) ||
         !options.what_if.empty() || !input.not_judged.empty() ||
         std::ranges::any_of(input.autoscalers, [](const api::Autoscaler& one) { return one.meta.uid.empty(); });
}

}  // namespace

Result<Outcome> run_check(const OfflineOptions& options, const CheckOptions& choices) {
  const auto settings = lint::make_settings(choices.lint.only, choices.lint.disabled, choices.lint.thresholds);
  BERTH_TRY(settings);
  CheckedCluster without;
  CheckedCluster with;
  const auto observe = [&](const api::ObservedObject& observed) {
    with.inventory.observe(observed);
    if (!observed.meta.uid.empty() || observed.kind.name == "Node") {
      without.inventory.observe(observed);
    }
  };
  const auto read = CommandInput::read(options, {.observer = observe, .needs_vertical_autoscalers = true});
  BERTH_TRY(read);
  CommandInput& command_input = **read;
  // An outage befalls both clusters. Any other what-if is a part of the change.
  WhatIf changes = options.what_if;
  changes.lost.clear();
  const check::Baseline baseline(command_input.input, options.node_pools, !changes.empty());
  if (!holds_a_change(options, command_input.input, baseline)) {
    return fail(
        "the input has no change to check. Objects with a metadata.uid are the cluster as it is; give the change with "
        "another -f, or an edited dump with --apply");
  }
  const api::Origin fallback = baseline.has_change() ? baseline.first_change() : check::flags_origin();
  const Result<Configuration> configuration = choose_configuration(command_input);
  BERTH_TRY(configuration);

  OfflineOptions unchanged = options;
  unchanged.what_if = {.lost = options.what_if.lost};
  unchanged.is_quiet = true;
  unchanged.progress_suffix = " without the change";
  unchanged.is_strict = unchanged.timings = false;
  const auto earlier = command_input.copy(unchanged);
  Result<check::Side> after = with.judge(*read, *configuration, *settings, choices.outage, {});
  BERTH_TRY(after);
  const std::set<WorkloadName> applied = applied_by_change(after->cluster, baseline);
  earlier->input = baseline.without_change(std::move(earlier->input), applied);
  const Result<check::Side> before =
      without.judge(earlier, *configuration, *settings, choices.outage, {.needs_nodes = false});
  BERTH_TRY(before);
  forgive_unjudged(earlier->input, applied, command_input.input);
  std::erase_if(after->lint.findings, [&](const lint::Finding& one) { return baseline.is_cluster_file(one.file); });

  const std::size_t most_explained = std::max(command_input.most_explained(), report::most_findings_of_check);
  const Result<check::Report> compared = [&] {
    ProgressBar bar("searches for fixes");
    return check::compare(*before, *after, fallback, {.most = most_explained, .sharing = with.workspace->sharing(bar)});
  }();
  BERTH_TRY(compared);
  const check::Report& result = *compared;
  command_input.timings.end_stage("check");
  if (command_input.wants_json()) {
    report::write_json(command_input.page(), result);
  } else if (options.output == "sarif") {
    report::write_sarif(command_input.page(), result.review, BERTH_VERSION, check::rules());
  } else {
    report::write_table(command_input.page(), result, options.node_pools.empty(), with.workspace->scene());
    report::draw_map(command_input.page(), after->cluster);
  }
  return command_input.conclude(choices.fail_on == "warning" ? result.review.findings.empty()
                                                             : result.count(lint::Rule::Level::error) == 0);
}

}  // namespace berth::cli
