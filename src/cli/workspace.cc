#include "cli/workspace.h"

#include <algorithm>

#include "api/custom_workload.h"
#include "base/clock.h"
#include "cli/input_flags.h"
#include "cli/omissions.h"
#include "config/installed_profiles.h"
#include "io/files/documents.h"
#include "io/prometheus/prometheus_load.h"
#include "sim/assembler.h"
#include "sim/autoscalers/node_autoscaling.h"
#include "sim/kueue/queues.h"

namespace berth::cli {
namespace {

Configuration with_features(Configuration configuration, const api::Features& features) {
  configuration.features = features;
  return configuration;
}

}  // namespace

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
  return open(*command_input, needs);
}

Result<std::unique_ptr<Workspace>> Workspace::open(const std::shared_ptr<CommandInput>& command_input,
                                                   const Needs& needs) {
  auto configuration = choose_configuration(*command_input);
  BERTH_TRY(configuration);
  auto workspace = std::make_unique<Workspace>(command_input, *configuration);
  BERTH_TRY(workspace->assemble(command_input->input, needs));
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
    ProgressBar bar("pods" + command_input_->options.progress_suffix);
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

bool Workspace::is_asked_about(const std::string& namespace_name) const {
  const OfflineOptions& options = command_input_->options;
  return options.all_namespaces || options.namespace_name.empty() || options.namespace_name == namespace_name;
}

void Workspace::narrow(Plan& plan) const {
  if (!is_asked_about("")) {
    const std::string& wanted = command_input_->options.namespace_name;
    const ClusterState& state = cluster_.state();
    if (std::ranges::none_of(state.all_pods(),
                             [&](PodId pod) { return state.pod(pod).shape->namespace_name == wanted; })) {
      command_input_->warn({fmt::format("the input has no pod in the namespace {}", wanted)});
    }
    plan.narrow_to(wanted, state);
  }
}

Result<Subject> Workspace::find(const std::string& name) const {
  return (is_asked_about("") ? find_subject_anywhere : find_subject)(cluster_, name, command_input_->namespace_name);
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

Sharing Workspace::sharing(ProgressBar& bar) const {
  // The threads of a server may hold locks, so its process is not copied.
  return {.progress = std::bind_front(&ProgressBar::show, &bar),
          .assumptions = command_input_->served != nullptr ? nullptr : &command_input_->input.assumptions};
}

Result<> Workspace::examine(const Plan& plan, std::vector<PendingCase>& cases) {
  ProgressBar bar("searches for fixes");
  return examine_cases(cluster_, scheduler(), plan, cases,
                       {.most = command_input_->most_explained(),
                        .kubectl_flags = kubectl_flags_of(command_input_->options),
                        .sharing = sharing(bar)});
}

report::ReportContext Workspace::scene() const {
  const OfflineOptions& options = command_input_->options;
  return {.simulated = cluster_,
          .kubectl_flags = kubectl_flags_of(options),
          .berth_flags = berth_flags_of(options),
          .only_namespace = is_asked_about("") ? "" : options.namespace_name};
}

}  // namespace berth::cli
