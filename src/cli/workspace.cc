#include "cli/workspace.h"

#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "base/clock.h"
#include "base/text.h"
#include "cli/omissions.h"
#include "daemon/prometheus_load.h"
#include "input/compose_input.h"
#include "input/loader.h"
#include "kube/live_input.h"
#include "report/not_judged_report.h"

namespace berth::cli {
namespace {

Result<> fill(Intake& intake) {
  const OfflineOptions& options = intake.options;
  std::string& namespace_name = intake.namespace_name;
  if (options.live) {
    const auto access = options.access();
    BERTH_TRY(access);
    BERTH_TRY(read_cluster(*access, intake.pool, intake.input));
    namespace_name = namespace_name.empty() ? access->namespace_name : namespace_name;
  } else if (!options.cluster.kubeconfig.empty() || !options.cluster.context.empty()) {
    intake.input.warnings.emplace_back("no cluster is read: --kubeconfig and --context need --live for that");
  }
  namespace_name = namespace_name.empty() ? "default" : namespace_name;
  Loader loader(namespace_name, intake.pool, intake.input);
  for (const OfflineOptions::Source& source : options.sources) {
    BERTH_TRY(loader.load(source.path, source.applied ? Loader::Treatment::applied : Loader::Treatment::by_uid));
  }
  BERTH_TRY(loader.finish());
  ignore_kinds(intake.input, options.ignored_kinds);
  match_constraints_to_nodes(intake.input);
  intake.timings.end_stage("read");
  return {};
}

void warn_of_unread_kinds(const std::vector<Profile>& profiles, api::Input& input) {
  for (const auto& [name, plugin] : {std::pair("ElasticQuota", "DynamicWeight"), std::pair("PodGroup", "Coscheduling"),
                                     std::pair("NodeResourceTopology", "NodeResourceTopologyMatch")}) {
    const std::string_view kind = name;
    const auto found =
        std::ranges::find(input.manifests, kind, [](const api::Manifest& one) { return api::kind_name(one.object); });
    if (found != input.manifests.end() && std::ranges::none_of(profiles, [&](const Profile& profile) {
          return std::ranges::count(profile.add_on_kinds, kind) > 0;
        })) {
      input.warnings.push_back(
          found->locate({.cause = fmt::format("has no effect without a --config that enables {}", plugin)}));
    }
  }
}

}  // namespace

Result<std::shared_ptr<Intake>> Intake::read(const OfflineOptions& options,
                                             std::function<void(const api::Sighting&)> observer) {
  if (options.sources.empty() && !options.live) {
    return fail("there is no input; give -f with a file, a folder or -, or --live for the current cluster");
  }
  const auto configurations = std::ranges::count(std::array{options.config, options.compared_config}, "-");
  if (std::ranges::count(options.sources, "-", &OfflineOptions::Source::path) + configurations > 1) {
    return fail("standard input can be read only once");
  }
  auto intake = std::make_shared<Intake>(options, Timings(options.timings), options.namespace_name);
  intake->input.observer = std::move(observer);
  if (const Result<> outcome = fill(*intake); !outcome) {
    std::ignore = intake->flush_warnings();  // Before the error, which a misspelt field may explain.
    return std::unexpected(outcome.error());
  }
  return intake;
}

Result<> Intake::flush_warnings() {
  const std::vector<std::string> warnings = std::exchange(input.warnings, {});
  if (!options.is_quiet) {
    print_warnings(warnings, options.all);
  }
  if (options.is_strict && !warnings.empty()) {
    return fail("the input has {}, and --strict allows none", counted(warnings.size(), "warning"));
  }
  return {};
}

report::Page Intake::page() const {
  return {
      .out = std::cout, .colour = wants_colour(STDOUT_FILENO), .complete = options.all, .not_judged = input.not_judged};
}

Outcome Intake::conclude(bool is_fine) const {
  if (options.output == "table") {
    report::write_not_judged(page());
  }
  return is_fine && input.not_judged.empty() ? Outcome::fine : Outcome::pending;
}

Result<Configuration> load_configuration(const std::string& path, bool is_quiet) {
  if (path.empty()) {
    return default_configuration();
  }
  const auto document = read_document(path);
  BERTH_TRY(document);
  auto configuration = configure(*document, path);
  BERTH_TRY(configuration);
  if (!is_quiet) {
    print_warnings(configuration->warnings, true);
  }
  return configuration;
}

Result<sizing::NodePools> load_node_pools(const std::string& path) {
  if (path.empty()) {
    return {};
  }
  const Result<api::Document> document = read_document(path);
  BERTH_TRY(document);
  return sizing::read_node_pools(*document, path);
}

Result<std::unique_ptr<Workspace>> Workspace::open(const OfflineOptions& options, const Needs& needs) {
  const auto intake = Intake::read(options, needs.observer);
  BERTH_TRY(intake);
  auto configuration = load_configuration(options.config, options.is_quiet);
  BERTH_TRY(configuration);
  auto workspace = std::make_unique<Workspace>(*intake, std::move(*configuration));
  if (!needs.needs_nodes) {
    workspace->cluster().allow_no_nodes();
  }
  BERTH_TRY(workspace->assemble((*intake)->input));
  return workspace;
}

Workspace::Workspace(std::shared_ptr<Intake> intake, Configuration configuration)
    : intake_(std::move(intake)),
      cluster_(intake_->pool),
      scheduler_(cluster_.state(), std::move(configuration.profiles), intake_->options.seed,
                 configuration.extender_roles()),
      upheaval_(intake_->options.what_if, cluster_) {
  ClusterState& state = cluster_.state();
  cluster_.set_date(time_of_day());
  if (!intake_->options.live) {
    return;
  }
  // So that the load is what serve would go by.
  state.set_time(time_of_day());
  const auto loads = configuration.prometheus ? query_load(*configuration.prometheus) : PrometheusLoad();
  if (!loads) {
    intake_->input.warnings.push_back(loads.error().message + "; going on without it");
    return;
  }
  std::ranges::copy(loads->warnings, std::back_inserter(intake_->input.warnings));
  for (const api::NodeLoad& load : loads->nodes) {
    store(state, load);
  }
}

Result<> Workspace::assemble(api::Input& input) {
  BERTH_TRY(check_lists(input, scheduler_.profiles()));
  warn_of_unread_kinds(scheduler_.profiles(), input);
  Result<> outcome = upheaval_.amend(input, intake_->namespace_name);
  if (outcome) {
    outcome = cluster_.assemble(input, [this] { return upheaval_.begin(); });
  }
  const Result<> warned = intake_->flush_warnings();
  intake_->timings.end_stage("assemble");
  return outcome ? warned : outcome;
}

Plan Workspace::plan(const Provisioner& provisioner) {
  Plan result = [&] {
    ProgressBar bar("pods");
    return make_plan(
        cluster_, scheduler_, &upheaval_,
        [&](std::size_t placed, std::size_t queued) { bar.show(placed, placed + queued); }, provisioner);
  }();
  intake_->timings.end_stage("schedule");
  return result;
}

report::Scene Workspace::scene() const {
  report::Scene scene{.offline = cluster_};
  const ClusterChoice& choice = intake_->options.cluster;
  if (!choice.kubeconfig.empty()) {
    scene.kubectl_flags.push_back("--kubeconfig=" + choice.kubeconfig);
  }
  if (!choice.context.empty()) {
    scene.kubectl_flags.push_back("--context=" + choice.context);
  }
  return scene;
}

}  // namespace berth::cli
