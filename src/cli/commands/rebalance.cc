#include <algorithm>
#include <iostream>
#include <thread>

#include "advice/rebalance/read_policy.h"
#include "advice/subject.h"
#include "cli/omissions.h"
#include "cli/rebalance_plan.h"
#include "io/files/documents.h"
#include "report/html_report.h"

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
                               (choices.goals.empty() && choices.to_fit.empty()))) {
      continue;
    }
    rebalance::Strategy& strategy = wishes.strategies.emplace_back(goal);
    strategy.by_load = !is_repair(goal) && choices.by == "load";
    strategy.high = of_both(choices.hot_above);
    strategy.low = of_both(goal == Goal::empty ? choices.empty_below : choices.hot_above);
  }
  return wishes;
}

class Rebalancing {
 public:
  Rebalancing(const OfflineOptions& options, const RebalanceOptions& choices, const api::Document& policy)
      : options_(options), choices_(choices), policy_(policy) {}

  Result<Outcome> run() {
    const Result<RebalancePlan> survey =
        RebalancePlan::take(options_, [this](Workspace& workspace) { return wishes(workspace); });
    BERTH_TRY(survey);
    const rebalance::Proposal& proposal = survey->proposal;
    const report::Page page = survey->workspace->command_input().page();
    const bool is_table = options_.output == "table";
    if (is_table) {
      report::write_table(page, proposal, survey->cluster());
      if (!proposal.moves.empty()) {
        page.line("");
        page.line(choices_.evicts ? "Evicting, one pod at a time:"
                                  : "Nothing was evicted. With --evict, the moves are made on the live cluster.");
      }
      page.out.flush();
    }
    std::vector<report::Step> steps;
    if (choices_.evicts) {
      const report::Page log = is_table ? page : report::Page{.out = std::cerr};
      steps = carry_out(*survey, choices_.timeout.value_or(5min), distrusted_,
                        [&](const report::Step& step) { report::write_step(log, step); });
    }
    if (options_.output == "json") {
      report::write_json(page, proposal, survey->cluster(), choices_.evicts ? &steps : nullptr);
    } else if (options_.output == "html") {
      report::write_page(page, proposal, survey->cluster());
    }
    const auto is_done = [](const report::Step& step) { return step.end == report::Step::End::as_planned; };
    return survey->workspace->command_input().conclude(proposal.is_clean() && std::ranges::all_of(steps, is_done));
  }

 private:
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
    if (wishes->strategies.empty() && choices_.to_fit.empty()) {
      return fail("{}: it enables no strategy that berth supports", choices_.policy);
    }
    wishes->namespace_name = workspace.command_input().namespace_name;
    if (!choices_.to_fit.empty() &&
        (is_first || find_subject(workspace.cluster(), choices_.to_fit, wishes->namespace_name))) {
      wishes->strategies.push_back({.goal = Goal::fit, .reach = wishes->evictor});
      wishes->to_fit = choices_.to_fit;
    }
    wishes->distrusted = distrusted_;
    const bool is_unbounded = choices_.evicts && wishes->most_moves == SIZE_MAX;
    wishes->most_moves =
        std::min(wishes->most_moves, choices_.most_moves.value_or(is_unbounded ? usual_live_moves : SIZE_MAX));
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
  if (choices.evicts && !options.sources.empty()) {
    return fail("--evict acts on the live cluster, and so takes no -f or --apply");
  }
  options.live = options.live || choices.evicts;
  if ((choices.evicts || choices.interval) && (options.output == "html" || options.config == "-" || !options.live)) {
    return fail(
        "--evict and --interval read the live cluster again and again; they need --live, a --config that is "
        "a file, and -o table or json");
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
  while (first && choices.interval && std::cout.flush()) {
    std::this_thread::sleep_for(*choices.interval);
    if (const Result<Outcome> again = rebalancing.run(); !again) {
      print_error(again.error().message);
    }
  }
  return first;
}

}  // namespace berth::cli
