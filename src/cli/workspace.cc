#include "cli/workspace.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "api/custom_workload.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/cluster_version.h"
#include "cli/omissions.h"
#include "config/installed_profiles.h"
#include "io/files/compose_input.h"
#include "io/files/loader.h"
#include "io/kube/dry_run.h"
#include "io/kube/live_input.h"
#include "io/prometheus/prometheus_load.h"
#include "operators/expansion.h"
#include "report/footer.h"
#include "sim/assembler.h"
#include "sim/autoscalers/cluster_autoscaler/pool_file.h"
#include "sim/autoscalers/node_autoscaling.h"
#include "sim/kueue/queues.h"

namespace berth::cli {
namespace {

Configuration with_features(Configuration configuration, const api::Features& features) {
  configuration.features = features;
  return configuration;
}

/// Price lists and a NodePools file join the input, after all that it had.
Result<> read_pools_and_prices(CommandInput& command_input) {
  const OfflineOptions& options = command_input.options;
  const auto add = [&](api::Object object, const std::string& source) {
    command_input.input.manifests.push_back(
        {.object = std::move(object), .origin = {.source = std::make_shared<const std::string>(source), .line = 1}});
  };
  for (PriceSource source : options.price_lists) {
    source.token_file = source.token_file.empty() ? options.price_token_file : source.token_file;
    const auto types = read_price_list(source, command_input.input.warnings);
    BERTH_TRY(types);
    std::ranges::copy(*types, std::back_inserter(command_input.prices));
  }
  std::ranges::for_each(command_input.prices, [&](const api::InstanceType& type) { add(type, "--instance-types"); });
  if (!options.node_pools.empty()) {
    const Result<api::Document> document = read_document(options.node_pools);
    BERTH_TRY(document);
    Result<api::Object> pools = cluster_autoscaler::read_pool_file(*document, options.node_pools);
    BERTH_TRY(pools);
    add(std::move(*pools), options.node_pools);
  }
  return {};
}

Result<> fill(CommandInput& command_input, const Needs& needs) {
  const OfflineOptions& options = command_input.options;
  std::string& namespace_name = command_input.namespace_name;
  Result<operators::CustomKinds> custom_kinds = operators::CustomKinds::load(options.workload_kinds);
  BERTH_TRY(custom_kinds);
  command_input.custom_kinds = std::move(*custom_kinds);
  api::KindRegistry kinds = scaling::simulated_kinds();
  command_input.custom_kinds.add_to(kinds);
  std::optional<ClusterAccess> cluster;
  if (options.live) {
    const auto access = options.access();
    BERTH_TRY(access);
    cluster = *access;
    std::optional<ProgressBar> bar;
    BERTH_TRY(read_cluster(*access, kinds, command_input.pool, command_input.input,
                           [&] { bar.emplace("reading the cluster"); }));
    namespace_name = namespace_name.empty() ? access->namespace_name : namespace_name;
  } else if (!options.cluster.kubeconfig.empty() || !options.cluster.context.empty()) {
    command_input.input.warnings.emplace_back("no cluster is read: --kubeconfig and --context need --live for that");
  }
  namespace_name = namespace_name.empty() ? "default" : namespace_name;
  DryRunner dry_runner;
  const auto observer = command_input.input.observer;
  if (options.asks_server) {
    command_input.input.observer = [&](const api::ObservedObject& observed) {
      dry_runner.observe(observed);
      observer ? observer(observed) : void();
    };
  }
  Loader loader(kinds, namespace_name, command_input.pool, command_input.input);
  for (const OfflineOptions::Source& source : options.sources) {
    const auto load = [&] {
      return loader.load(source.path, source.applied ? Loader::Treatment::applied : Loader::Treatment::by_uid);
    };
    // What writes to a pipe may be asking for a password.
    std::error_code unknown;
    const bool is_at_hand = source.path != "-" && !std::filesystem::is_other(source.path, unknown);
    BERTH_TRY(is_at_hand ? with_progress("reading the input", load) : load());
  }
  BERTH_TRY(loader.finish());
  command_input.input.observer = observer;
  operators::expand_custom_workloads(command_input.input);
  BERTH_TRY(choose_version(options.kubernetes, command_input.input));
  BERTH_TRY(check_against_version(command_input.input, needs.accepts_removed_apis));
  BERTH_TRY(cluster && options.asks_server ? dry_runner.ask(*cluster, command_input.pool, command_input.input)
                                           : Result<>());
  ignore_kinds(command_input.input, options.ignored_kinds);
  match_constraints_to_nodes(command_input.input);
  BERTH_TRY(read_pools_and_prices(command_input));
  command_input.timings.end_stage("read");
  return {};
}

}  // namespace

Result<std::shared_ptr<CommandInput>> CommandInput::read(const OfflineOptions& options, const Needs& needs) {
  if (options.sources.empty() && !options.live) {
    return fail("there is no input; give -f with a file, a folder or -, or --live for the current cluster");
  }
  const auto configurations =
      std::ranges::count(std::array{options.config, options.compared_config, options.node_pools}, "-") +
      std::ranges::count(options.workload_kinds, "-") +
      std::ranges::count(options.price_lists, "-", &PriceSource::place);
  if (std::ranges::count(options.sources, "-", &OfflineOptions::Source::path) + configurations > 1) {
    return fail("standard input can be read only once");
  }
  auto command_input = std::make_shared<CommandInput>(options, Timings(options.timings), options.namespace_name);
  command_input->input.observer = needs.observer;
  command_input->input.needs_vertical_autoscalers = needs.needs_vertical_autoscalers;
  if (const Result<> outcome = fill(*command_input, needs); !outcome) {
    std::ignore = command_input->flush_warnings();  // Before the error, which a misspelt field may explain.
    return std::unexpected(outcome.error());
  }
  return command_input;
}

Result<> CommandInput::flush_warnings() {
  const std::vector<std::string> warnings = std::exchange(input.warnings, {});
  if (!options.is_quiet) {
    print_warnings(warnings, options.all);
  }
  if (options.is_strict && !warnings.empty()) {
    return fail("the input has {}, and --strict allows none", counted(warnings.size(), "warning"));
  }
  return {};
}

report::Page CommandInput::page() const {
  return {.out = std::cout,
          .colour = wants_colour(STDOUT_FILENO),
          .complete = options.all,
          .not_judged = input.not_judged,
          .assumptions = &input.assumptions,
          .version = &input.version};
}

Outcome CommandInput::conclude(bool is_fine) const {
  if (options.output == "table") {
    report::write_footer(page());
  }
  return is_fine && input.not_judged.empty() ? Outcome::fine : Outcome::pending;
}

Result<Configuration> load_configuration(const std::string& path, bool is_quiet) {
  if (path.empty()) {
    return Configuration();
  }
  auto document = read_document(path);
  BERTH_TRY(document);
  auto configuration = configure(std::move(*document), path);
  BERTH_TRY(configuration);
  if (!is_quiet) {
    print_warnings(configuration->warnings, true);
  }
  return configuration;
}

Result<Configuration> choose_configuration(CommandInput& command_input) {
  const OfflineOptions& options = command_input.options;
  return options.config.empty() ? with_installed_profiles(command_input.input)
                                : load_configuration(options.config, options.is_quiet);
}

Result<std::unique_ptr<Workspace>> Workspace::open(const OfflineOptions& options, const Needs& needs) {
  const auto command_input = CommandInput::read(options, needs);
  BERTH_TRY(command_input);
  auto configuration = choose_configuration(**command_input);
  BERTH_TRY(configuration);
  auto workspace = std::make_unique<Workspace>(*command_input, *configuration);
  BERTH_TRY(workspace->assemble((*command_input)->input, needs));
  return workspace;
}

Result<Workspace*> Workspace::open_until_exit(const OfflineOptions& options, const Needs& needs) {
  static auto& kept = *new std::vector<std::unique_ptr<Workspace>>();
  Result<std::unique_ptr<Workspace>> opened = open(options, needs);
  BERTH_TRY(opened);
  return kept.emplace_back(std::move(*opened)).get();
}

Workspace::Workspace(std::shared_ptr<CommandInput> command_input, const Configuration& configuration,
                     std::optional<api::Features> features)
    : command_input_(std::move(command_input)),
      cluster_(command_input_->pool, with_features(configuration, features.value_or(command_input_->input.features())),
               command_input_->options.seed),
      scenario_(command_input_->options.what_if, cluster_) {
  ClusterState& state = cluster_.state();
  if (!features && configuration.is_from_file) {
    std::ranges::copy(with_features(configuration, state.features()).objections(),
                      std::back_inserter(command_input_->input.warnings));
  }
  // Rebalancing can go by load whatever the profiles are.
  const std::optional<PrometheusSource>& prometheus = state.extend<LoadStore>().prometheus;
  cluster_.set_date(time_of_day());
  for (const std::string& plugin : command_input_->options.disabled_admission_plugins) {
    cluster_.admission().optional_plugins().decide(plugin, false);
  }
  for (const std::string& plugin : command_input_->options.enabled_admission_plugins) {
    cluster_.admission().optional_plugins().decide(plugin, true);
  }
  if (!command_input_->options.live) {
    return;
  }
  // So that the load is what serve would go by.
  state.set_time(time_of_day());
  // Anyone who may make a Deployment can write a profile there, so its addresses and files are not followed.
  if (prometheus && !configuration.is_from_file) {
    command_input_->input.warnings.emplace_back(
        "the Prometheus of the cluster's own profiles is not asked; give those with --config for that");
    return;
  }
  const auto loads = prometheus ? query_load(*prometheus) : PrometheusLoad();
  if (!loads) {
    command_input_->input.warnings.push_back(loads.error().message + "; going on without it");
    return;
  }
  std::ranges::copy(loads->warnings, std::back_inserter(command_input_->input.warnings));
  for (const api::NodeLoad& load : loads->nodes) {
    store(state, load);
  }
}

Result<> Workspace::assemble(api::Input& input, const Needs& needs) {
  BERTH_TRY(check_lists(input, scheduler().profiles()));
  warn_of_unread_kinds(scheduler().profiles(), input);
  if (needs.needs_real_nodes || command_input_->options.forbids_new_nodes) {
    cluster_.autoscaling().forbid_new_nodes();
  }
  Result<> outcome = scenario_.amend(input, command_input_->namespace_name);
  if (outcome) {
    const auto before_controllers = [&] {
      needs.needs_budgets_after_plan ? cluster_.disruptions().follow_all() : void();
      return scenario_.begin();
    };
    outcome = with_progress("setting up the cluster", [&] {
      return berth::assemble(cluster_, input,
                             {.needs_nodes = needs.needs_nodes, .before_controllers = before_controllers});
    });
  }
  leave_to_queues();
  const Result<> warned = command_input_->flush_warnings();
  command_input_->timings.end_stage("assemble");
  return outcome ? warned : outcome;
}

Plan Workspace::plan() {
  Plan result = [&] {
    ProgressBar bar("pods");
    return make_plan(cluster_, &scenario_,
                     [&](std::size_t placed, std::size_t queued) { bar.show(placed, placed + queued); });
  }();
  for (const PodId pod : cluster_.state().all_pods()) {
    if (!cluster_.state().pod(pod).node) {
      leave_to_its_scheduler(pod);
    }
  }
  leave_to_queues();
  command_input_->timings.end_stage("schedule");
  return result;
}

bool Workspace::leave_to_its_scheduler(PodId pod) {
  const api::Pod& object = cluster_.state().pod(pod).object;
  if (!cluster_.other_schedulers().serve(object)) {
    return false;
  }
  leave_unjudged_workload(workload_of(object.meta), scheduler().hold(object).value_or(""));
  return true;
}

void Workspace::leave_to_queues() {
  for (const auto& [workload, reason] : cluster_.queues().unjudged()) {
    leave_unjudged_workload(workload, reason);
  }
}

void Workspace::leave_unjudged_workload(const WorkloadName& workload, std::string reason) {
  const api::Workload* known = cluster_.manifests().find_workload(workload);
  const api::Kind* kind = api::core_kinds().find(workload.owner.kind_name);
  const std::string qualified =
      known != nullptr && known->part
          ? api::qualified_kind(known->part->kind, known->part->api_version)
          : api::qualified_kind(workload.owner.kind_name, kind != nullptr ? kind->api_version : "");
  leave_unjudged(
      command_input_->input,
      {.object = workload.namespace_name + "/" + workload.resource(), .kind = qualified, .reason = std::move(reason)},
      command_input_->options.ignored_kinds);
}

report::ReportContext Workspace::scene() const {
  report::ReportContext scene{.simulated = cluster_};
  const ClusterChoice& choice = command_input_->options.cluster;
  if (!choice.kubeconfig.empty()) {
    scene.kubectl_flags.push_back("--kubeconfig=" + choice.kubeconfig);
  }
  if (!choice.context.empty()) {
    scene.kubectl_flags.push_back("--context=" + choice.context);
  }
  return scene;
}

}  // namespace berth::cli
