#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <thread>

#include "advice/rebalance/read_policy.h"
#include "advice/subject.h"
#include "cli/interruption.h"
#include "cli/omissions.h"
#include "cli/rebalance_run.h"
#include "cli/rebalance_undo.h"
#include "io/files/documents.h"
#include "io/kube/requests/released_pods.h"
#include "report/rebalance_report.h"
#include "report/web/colourings.h"
#include "sim/node_changes.h"

namespace berth::cli {
namespace {

using namespace std::chrono_literals;
using rebalance::DeschedulerPolicy;
using rebalance::Goal;

constexpr std::size_t usual_live_moves = 50;

DeschedulerPolicy wishes_of_flags(const RebalanceOptions& choices) {
  const auto of_both = [](double percent) {
    return rebalance::Thresholds{{"cpu", percent / 100}, {"memory", percent / 100}};
  };
  DeschedulerPolicy wishes;
  for (std::size_t position = 0; position < rebalance::goal_names.size(); ++position) {
    const auto goal = static_cast<Goal>(position);
    const auto is_named = [&](std::string_view name) { return std::ranges::count(choices.goals, name) > 0; };
    if (goal == Goal::fit || !(is_named(rebalance::goal_names[position]) || (is_repair(goal) && is_named("repair")) ||
                               (choices.goals.empty() && choices.to_fit.empty() && choices.to_empty.empty()))) {
      continue;
    }
    rebalance::Strategy& strategy = wishes.strategies.emplace_back(goal);
    strategy.by_load = !is_repair(goal) && choices.by == "load";
    strategy.high = of_both(choices.hot_above);
    strategy.low = of_both(goal == Goal::empty ? choices.empty_below : choices.hot_above);
  }
  return wishes;
}

/// Cordons outlast the run, so they are not made unless emptying was asked for in so many words.
rebalance::Cordons cordons_of(const RebalanceOptions& choices) {
  using enum rebalance::Cordons;
  if (choices.cordons) {
    return *choices.cordons ? always : never;
  }
  return std::ranges::count(choices.goals, "empty") > 0 ? unless_packed : never;
}

rebalance::Surge surge_of(const RebalanceOptions& choices) {
  using enum rebalance::Surge;
  if (choices.surge == "when-needed") {
    return when_needed;
  }
  return choices.surge == "always" ? always : never;
}

/// Where the steps are told as they are made.
report::Page log_page(const OfflineOptions& options) {
  return options.output == "table" ? report::Page{.out = std::cout, .colour = wants_colour(STDOUT_FILENO)}
                                   : report::Page{.out = std::cerr};
}

void warn_of_released_pods(const ClusterState& cluster) {
  std::vector<std::string> warnings;
  for (const PodId id : cluster.all_pods()) {
    if (const api::Meta& pod = cluster.pod(id).object.meta;
        !pod.terminating && pod.labels->find(released_label) != nullptr) {
      warnings.push_back(fmt::format(
          "{} is in the middle of a move; if that run of berth was killed, run berth rebalance --undo", pod.key()));
    }
  }
  print_warnings(warnings, false);
}

Result<Outcome> run_undo(const OfflineOptions& options) {
  if (!options.sources.empty() || options.output == "html") {
    return fail("--undo acts on the live cluster, and so takes no -f, --apply or -o html");
  }
  const Result<ClusterAccess> access = options.access();
  BERTH_TRY(access);
  ApiClient client(*access);
  BERTH_TRY(client.authenticate());
  report::RunLog log(log_page(options));
  BERTH_TRY(undo_rebalancing(client, UndoScope::all, log));
  if (options.output == "json") {
    log.write_json(std::cout);
  } else if (log.changes().empty()) {
    std::cout << "There is nothing to undo.\n";
  }
  return log.is_clean() ? Outcome::fine : Outcome::pending;
}

class Rebalancing {
 public:
  Rebalancing(const OfflineOptions& options, const RebalanceOptions& choices, const api::Document& policy)
      : options_(options), choices_(choices), policy_(policy) {}

  Result<Outcome> run() {
    Result<RebalancePlan> survey = plan(options_);
    BERTH_TRY(survey);
    if (!choices_.evicts) {
      warn_of_released_pods(survey->cluster());
      announce(*survey);
      return conclude(*survey, nullptr);
    }
    // Only now that the flags are known to be sound is anything written.
    const Result<ClusterAccess> access = options_.access();
    BERTH_TRY(access);
    ApiClient client(*access);
    report::RunLog log(log_page(options_));
    BERTH_TRY(undo_rebalancing(client, UndoScope::unfinished, log));
    if (!log.changes().empty()) {
      OfflineOptions quiet = options_;
      quiet.is_quiet = true;
      survey = plan(quiet);
      BERTH_TRY(survey);
    }
    const Interruption interruption;
    announce(*survey);
    carry_out(client, *survey, {.timeout = choices_.timeout.value_or(5min), .is_interrupted = Interruption::has_come},
              distrusted_, log);
    return conclude(*survey, &log);
  }

 private:
  Result<RebalancePlan> plan(const OfflineOptions& options) {
    return RebalancePlan::take(options, [this](Workspace& workspace) { return wishes(workspace); });
  }

  void announce(const RebalancePlan& survey) const {
    if (options_.output == "json") {
      return;
    }
    const report::Page page = survey.workspace->command_input().page();
    report::write_table(page, survey.proposal, survey.cluster());
    if (!survey.proposal.moves.empty() || !survey.proposal.cordons.empty()) {
      page.line("");
      page.line(choices_.evicts ? "Evicting, one pod at a time:"
                                : "Nothing was evicted. With --evict, the moves are made on the live cluster.");
    }
    report::draw_map(
        page, survey.workspace->cluster(),
        page.is_web ? report::by_moves(survey.proposal, survey.cluster()) : std::vector<report::Colouring>());
    page.out.flush();
  }

  [[nodiscard]] Outcome conclude(const RebalancePlan& survey, const report::RunLog* log) const {
    CommandInput& input = survey.workspace->command_input();
    if (options_.output == "json") {
      report::write_json(input.page(), survey.proposal, survey.cluster(), log);
    } else if (options_.output == "html" && log != nullptr) {
      log->write_again(input.page());
    }
    return input.conclude(survey.proposal.is_clean() && (log == nullptr || log->is_clean()) &&
                          !Interruption::has_come());
  }

  /// Later rounds go on without the nodes that have been removed.
  Result<> add_emptying(DeschedulerPolicy& wishes, const ClusterState& cluster, bool is_first) const {
    for (rebalance::Strategy& strategy : wishes.strategies) {
      strategy.cordons = cordons_of(choices_);
    }
    rebalance::Strategy named{.goal = Goal::empty, .reach = wishes.evictor, .cordons = rebalance::Cordons::always};
    for (const std::string& text : choices_.to_empty) {
      const Result<NodeSet> nodes = find_nodes(cluster, text);
      if (!nodes && is_first) {
        return fail("--empty: {}", nodes.error().message);
      }
      for (const NodeSet found = nodes.value_or(NodeSet()); const NodeId node : found) {
        named.nodes.insert(cluster.nodes().name(node));
      }
    }
    if (!named.nodes.empty()) {
      wishes.strategies.insert(wishes.strategies.begin(), std::move(named));
    }
    return {};
  }

  [[nodiscard]] std::size_t most_moves(const DeschedulerPolicy& wishes) const {
    const bool is_unbounded = choices_.evicts && wishes.most_moves == SIZE_MAX && choices_.to_empty.empty();
    return std::min(wishes.most_moves, choices_.most_moves.value_or(is_unbounded ? usual_live_moves : SIZE_MAX));
  }

  Result<DeschedulerPolicy> wishes(Workspace& workspace) {
    Result<DeschedulerPolicy> wishes =
        choices_.policy.empty() ? wishes_of_flags(choices_)
                                : rebalance::read_policy(policy_, choices_.policy, workspace.cluster().admission());
    BERTH_TRY(wishes);
    const bool is_first = !std::exchange(has_run_, true);
    for (const std::string& what : is_first ? wishes->unsupported : std::vector<std::string>()) {
      print_warnings({fmt::format("{}: {} is not supported, and is left out", choices_.policy, what)}, true);
    }
    if (std::ranges::any_of(wishes->strategies, &rebalance::Strategy::by_load)) {
      BERTH_TRY(check_load_lists(workspace.command_input().input));
    }
    // Samples are smoothed. Any sooner, a node that has been relieved would still look hot.
    if (choices_.interval && *choices_.interval < 3min &&
        std::ranges::any_of(wishes->strategies, &rebalance::Strategy::by_load)) {
      return fail("by load, --interval must be at least 3m, so that the last moves show in the samples");
    }
    if (wishes->strategies.empty() && choices_.to_fit.empty() && choices_.to_empty.empty()) {
      return fail("{}: it enables no strategy that berth supports", choices_.policy);
    }
    wishes->namespace_name = workspace.command_input().namespace_name;
    if (!choices_.to_fit.empty() &&
        (is_first || find_subject(workspace.cluster(), choices_.to_fit, wishes->namespace_name))) {
      wishes->strategies.push_back({.goal = Goal::fit, .reach = wishes->evictor});
      wishes->to_fit = choices_.to_fit;
    }
    wishes->distrusted = distrusted_;
    wishes->surge = surge_of(choices_);
    wishes->most_moves = most_moves(*wishes);
    BERTH_TRY(add_emptying(*wishes, workspace.cluster().state(), is_first));
    return wishes;
  }

  const OfflineOptions& options_;
  const RebalanceOptions& choices_;
  const api::Document& policy_;
  std::set<WorkloadName> distrusted_;
  bool has_run_ = false;
};

}  // namespace

Result<Outcome> run_rebalance(OfflineOptions options, const RebalanceOptions& choices) {
  if (choices.undoes) {
    return run_undo(options);
  }
  if (choices.evicts && !options.what_if.empty()) {
    return fail("--evict goes by the cluster as it is, so it takes no --lose");
  }
  if (choices.evicts && !options.sources.empty()) {
    return fail("--evict acts on the live cluster, and so takes no -f or --apply");
  }
  options.live = options.live || choices.evicts;
  if ((choices.evicts || choices.interval) && (options.config == "-" || !options.live)) {
    return fail(
        "--evict and --interval read the live cluster again and again; they need --live, and a --config that is a "
        "file");
  }
  if (choices.interval && options.output == "html") {
    return fail("--interval never ends, so it makes no page; use -o table or json");
  }
  if (choices.interval && *choices.interval < 1s) {
    return fail("--interval must be at least 1s");
  }
  const Result<api::Document> policy = choices.policy.empty() ? api::Document() : read_document(choices.policy);
  BERTH_TRY(policy);
  if (options.live) {
    const Result<ClusterAccess> access = options.access();
    BERTH_TRY(access);
    options.pinned = *access;
  }
  Rebalancing rebalancing(options, choices, *policy);
  Result<Outcome> first = rebalancing.run();
  options.is_quiet = true;
  // Once it has worked, it outlasts an API server that is away.
  while (first && choices.interval && !Interruption::has_come() && std::cout.flush()) {
    std::this_thread::sleep_for(*choices.interval);
    if (const Result<Outcome> again = rebalancing.run(); !again) {
      print_error(again.error().message);
    }
  }
  return first && Interruption::has_come() ? Outcome::pending : first;
}

}  // namespace berth::cli
