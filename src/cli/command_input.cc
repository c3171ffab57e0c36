#include "cli/command_input.h"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "base/clock.h"
#include "base/text.h"
#include "cli/cluster_version.h"
#include "cli/omissions.h"
#include "io/files/compose_input.h"
#include "io/files/loader.h"
#include "io/kube/dry_run.h"
#include "io/kube/live_input.h"
#include "operators/expansion.h"
#include "report/footer.h"
#include "report/markdown.h"
#include "report/web/web_page.h"
#include "sim/autoscalers/cluster_autoscaler/pool_file.h"
#include "sim/autoscalers/node_autoscaling.h"

namespace berth::cli {
namespace {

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
    BERTH_TRY(needs.read_cluster ? needs.read_cluster(command_input.pool, command_input.input)
                                 : read_cluster(*access, kinds.all(), command_input.pool, command_input.input,
                                                [&] { bar.emplace("reading the cluster"); }));
    const std::string server = without_password(access->endpoint.url);
    command_input.cluster_name = access->context.empty() ? server : fmt::format("{} ({})", access->context, server);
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

std::string source_of(const CommandInput& command_input) {
  std::vector<std::string> names{command_input.cluster_name};
  for (const OfflineOptions::Source& source : command_input.options.sources) {
    names.push_back(source.path == "-" ? "standard input" : source.path);
  }
  std::erase(names, "");
  return report::list_of(names, names.size());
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

std::shared_ptr<CommandInput> CommandInput::copy(const OfflineOptions& other_options) const {
  auto other =
      std::make_shared<CommandInput>(other_options, Timings(other_options.timings), namespace_name, custom_kinds);
  other->input = input;
  other->input.observer = nullptr;
  other->prices = prices;
  other->cluster_name = cluster_name;
  return other;
}

void CommandInput::warn(const std::vector<std::string>& warnings) {
  warned.insert(warned.end(), warnings.begin(), warnings.end());
  if (!options.is_quiet) {
    print_warnings(warnings, options.all);
  }
}

Result<> CommandInput::flush_warnings() {
  const std::vector<std::string> warnings = std::exchange(input.warnings, {});
  warn(warnings);
  if (options.is_strict && !warnings.empty()) {
    return fail("the input has {}, and --strict allows none", counted(warnings.size(), "warning"));
  }
  return {};
}

report::Page CommandInput::page() {
  const bool is_web = options.output == "html";
  return {.out = std::cout,
          .colour = wants_colour(STDOUT_FILENO),
          .complete = options.all,
          .width = output_width(),
          .draft = is_web || options.output == "markdown" ? &draft : nullptr,
          .is_web = is_web,
          .not_judged = input.not_judged,
          .assumptions = &input.assumptions,
          .version = &input.version};
}

std::size_t CommandInput::most_explained() {
  constexpr std::size_t on_one_screen = 10;
  return page().shown(SIZE_MAX, on_one_screen);
}

Outcome CommandInput::conclude(bool is_fine) {
  const Outcome outcome = is_fine && input.not_judged.empty() ? Outcome::fine : Outcome::pending;
  const report::Page to = page();
  if (to.draft != nullptr) {
    report::write_warnings(to, warned);
  }
  if (to.draft != nullptr || options.output == "table") {
    report::write_footer(to);
  }
  if (to.is_web) {
    report::Json answer = report::describe(draft, {.command = options.command,
                                                   .source = source_of(*this),
                                                   .currency = options.node_pools.empty() ? "$" : "",
                                                   .time = time_of_day(),
                                                   .exit_code = std::to_underlying(outcome)});
    served != nullptr ? void(*served = std::move(answer)) : report::write_html(to.out, answer);
  } else if (to.draft != nullptr) {
    report::write_markdown(to.out, draft.blocks);
  }
  return outcome;
}

}  // namespace berth::cli
