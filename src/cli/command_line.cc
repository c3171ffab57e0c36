#include "cli/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <iostream>
#include <new>

#include "base/text.h"
#include "cli/command.h"
#include "cli/completion.h"
#include "cli/flags/offline.h"
#include "cli/flags/servers.h"
#include "cli/man_page.h"
#include "cli/terminal.h"
#include "cli/usage_hint.h"

namespace berth::cli {
namespace {

constexpr int bad_usage = 2;

/// It may not allocate, and nothing that is half written may reach standard output.
[[noreturn]] void end_for_lack_of_memory() {
  std::ignore = std::fputs("error: out of memory; give berth more, or a smaller input\n", stderr);
  std::_Exit(bad_usage);
}

std::vector<const CLI::App*> shown_commands(const CLI::App& app) {
  return app.get_subcommands([](const CLI::App* command) { return !command->get_group().empty(); });
}

CommandHelp help_of(const CLI::App& command) {
  CommandHelp help{.name = command.get_name(), .summary = command.get_description(), .footer = command.get_footer()};
  for (const CLI::Option* option : command.get_options()) {
    if (!option->get_group().empty() && option != command.get_help_ptr()) {
      const std::string value = option->get_items_expected_max() == 0 ? "" : option->get_type_name();
      help.options.push_back(
          {.usage = std::string(trimmed(option->get_name(option->get_positional(), true) + " " + value)),
           .summary = option->get_description()});
    }
  }
  return help;
}

std::vector<CommandWords> words_of(const CLI::App& app) {
  std::vector<CommandWords> commands;
  for (const CLI::App* command : shown_commands(app)) {
    commands.push_back({.name = command->get_name()});
    for (const CLI::Option* option : command->get_options()) {
      if (!option->get_lnames().empty() && !option->get_group().empty()) {
        commands.back().flags.push_back("--" + option->get_lnames().front());
      }
    }
  }
  return commands;
}

/// The commands, and the options that the parser fills in for them.
class Commands {
 public:
  explicit Commands(CLI::App& app) : app_(app) {
    job_ = "On call";
    add_status();
    add_explain();
    add_ui();
    job_ = "Reviewing a change";
    add_check();
    add_plan();
    add_lint();
    add_capacity();
    job_ = "Upgrades and outages";
    add_upgrade();
    add_survive();
    job_ = "Cutting cost";
    add_cost();
    add_recommend();
    add_rebalance();
    add_simulate();
    job_ = "Replacing the scheduler";
    add_serve();
    add_agent();
    add_webhook();
    job_ = "Files and tools";
    add_snapshot();
    add_convert();
    add_trust();
    add_completion();
    add_man_page();
  }

  /// Requires that one was parsed.
  Result<Outcome> run() {
    offline_.command = app_.get_subcommands().front()->get_name();
    return actions_.at(app_.get_subcommands().front())();
  }

 private:
  CLI::App& add(const std::string& name, const std::string& summary, const std::string& examples,
                std::function<Result<Outcome>()> action) {
    CLI::App* command = app_.add_subcommand(name, summary)->footer(examples)->group(job_);
    actions_[command] = std::move(action);
    return *command;
  }

  void add_status() {
    CLI::App& command = add("status", "Start here: what is Pending, at risk, in the way of an upgrade, or wasted",
                            "Examples:\n  berth status --live\n  berth status -f cluster.json -n shop",
                            [this] { return status(offline_); });
    add_offline_flags(command, offline_, {"table", "json", "html"});
    add_all_namespaces_flag(command, offline_);
  }

  void add_ui() {
    CLI::App& command = add("ui", "Serve the answers to your browser, and try what-ifs by clicking",
                            "Examples:\n  berth ui --live\n  berth ui -f cluster.json -f deploy/",
                            [this] { return run_ui(offline_, port_); });
    command.add_option("--port", port_, "The port on 127.0.0.1 (default: any that is free)")
        ->check(CLI::Range(0, 65'535).description(""))
        ->type_name("N");
    add_offline_flags(command, offline_, {});
  }

  void add_check() {
    CLI::App& command =
        add("check", "Judge a change by what it makes worse, as a gate for a pull request",
            "Examples:\n  berth check -f cluster.json -f deploy/\n  helm template ./chart | berth check "
            "--live -f - --survive zone -o markdown",
            [this] { return run_check(offline_, checking_); });
    command
        .add_option("--fail-on", checking_.fail_on,
                    "The lowest level of finding that gives exit code 1 (default error)")
        ->check(CLI::IsMember({"error", "warning"}).description(""))
        ->type_name("error|warning");
    command
        .add_option("--survive", checking_.outage,
                    "Also compare the loss of each node, each zone, or each value of a label")
        ->type_name("KEY");
    add_offline_flags(command, offline_, {"table", "json", "markdown", "sarif", "html"});
    add_lint_flags(command, checking_.lint);
    add_what_if_flags(command, offline_.what_if);
  }

  void add_plan() {
    CLI::App& command =
        add("plan", "Show where each pod would go, with or without a what-if",
            "Examples:\n  berth plan -f cluster.yaml -f deploy/\n  helm template ./chart | berth plan --live -f -\n"
            "  berth plan --live --drain topology.kubernetes.io/zone=a --add-node b-1=2",
            [this] { return plan(offline_); });
    add_offline_flags(command, offline_, {"table", "json", "html"});
    command
        .add_option("--compare-config", offline_.compared_config,
                    "Plan again with this configuration, and show the two side by side")
        ->type_name("FILE");
    add_what_if_flags(command, offline_.what_if);
  }

  void add_explain() {
    CLI::App& command = add("explain", "Tell why pods are Pending and what would fix it, or why a node stays",
                            "Examples:\n  berth explain --live\n  berth explain trainer-0 -n ml --live\n  berth "
                            "explain deploy/web -f cluster.yaml -f web.yaml",
                            [this] { return explain(offline_, name_); });
    command
        .add_option("NAME", name_,
                    "A pod, a workload such as web or deploy/web, or node/NAME; by default all that is Pending")
        ->type_name("");
    add_offline_flags(command, offline_, {"table", "json", "html"});
    add_all_namespaces_flag(command, offline_);
    add_what_if_flags(command, offline_.what_if);
  }

  void add_capacity() {
    CLI::App& command = add("capacity", "Count how many more replicas fit, and what runs out first",
                            "Example:\n  berth capacity deploy/web -n shop --live",
                            [this] { return capacity(offline_, name_, most_copies_); });
    command.add_option("NAME", name_, "A pod, or a workload such as deploy/web")->required()->type_name("");
    add_offline_flags(command, offline_, {"table", "json", "html"});
    add_what_if_flags(command, offline_.what_if);
    command.add_option("--limit", most_copies_, "Stop counting here (default 1000000)")
        ->check(CLI::Range(1, 10'000'000).description(""))
        ->type_name("N");
  }

  void add_survive() {
    CLI::App& command = add("survive", "Show what the loss of any one node or zone would take down, and why",
                            "Examples:\n  berth survive --live\n  berth survive --by zone -f cluster.yaml -f deploy/",
                            [this] { return survive(offline_, by_); });
    command
        .add_option("--by", by_,
                    "What is lost at once: node, the default, zone, or the nodes with one value of any label")
        ->type_name("KEY");
    add_offline_flags(command, offline_, {"table", "json", "html"});
    add_what_if_flags(command, offline_.what_if);
  }

  void add_upgrade() {
    CLI::App& command =
        add("upgrade", "Show what would block replacing the nodes, and what a new version changes",
            "Examples:\n  berth upgrade --live --to 1.36\n  berth upgrade -f cluster.yaml --nodes pool=web --surge 2 "
            "--max-unavailable 1",
            [this] { return run_upgrade(offline_, upgrading_); });
    add_upgrade_flags(command, upgrading_);
    add_offline_flags(command, offline_, {"table", "json", "html"});
  }

  void add_lint() {
    CLI::App& command = add(
        "lint", "Find what will keep pods Pending, or take a workload down",
        "Examples:\n  berth lint -f deploy/\n  berth lint --live --disable missing-limits --set limit-ratio=4 -o sarif",
        [this] { return run_lint(offline_, lint_); });
    add_offline_flags(command, offline_, {"table", "json", "sarif", "html"});
    add_lint_flags(command, lint_);
    command.add_flag("--applied-only", lint_.applied_only, "Report nothing on the cluster's present state");
    command.add_flag("--rules", lint_.lists_rules, "List the rules and the thresholds");
  }

  void add_rebalance() {
    add_rebalance_flags(add("rebalance", "Plan the evictions that mend broken rules, cool hot nodes and free idle ones",
                            "Examples:\n  berth rebalance --live\n  berth rebalance --live --fit trainer-0 -n ml\n  "
                            "berth rebalance --empty n1,n2 --evict\n  berth rebalance --undo\n  "
                            "berth rebalance --evict --policy descheduler.yaml --interval 10m",
                            [this] { return run_rebalance(offline_, rebalancing_); }),
                        offline_, rebalancing_);
  }

  void add_cost() {
    CLI::App& command =
        add("cost", "Show the bill, the cheapest fleet that holds every pod, and what to do to pay less",
            "Examples:\n  berth cost --live --instance-types prices.csv\n  berth cost --live --prometheus "
            "http://localhost:9090 --survive zone",
            [this] { return review_cost(offline_, costing_); });
    command.add_option("--survive", costing_.survive, "Keep room for the pods of any one node or zone that fails")
        ->check(CLI::IsMember({"node", "zone"}).description(""))
        ->type_name("node|zone");
    add_offline_flags(command, offline_, {"table", "json", "html", "kustomize"});
    add_recommend_flags(command, costing_.usage);
  }

  void add_recommend() {
    CLI::App& command =
        add("recommend", "Give requests from usage history, with the patches and the nodes that they save",
            "Examples:\n  berth recommend --live --prometheus http://localhost:9090\n  berth recommend -f cluster.yaml "
            "--cpu-usage cpu.json --memory-usage memory.json",
            [this] { return recommend(offline_, recommending_); });
    add_offline_flags(command, offline_, {"table", "json", "html", "kustomize"});
    add_recommend_flags(command, recommending_);
  }

  void add_simulate() {
    CLI::App& command = add("simulate", "Show what the autoscalers and the scheduler would do under a load curve",
                            "Example:\n  berth simulate -f deploy/ --load week.yaml --node-pools pools.yaml",
                            [this] { return simulate(offline_, name_); });
    add_offline_flags(command, offline_, {"table", "json", "html"});
    command.add_option("--load", name_, "A Load file, with a curve for each workload")->required()->type_name("FILE");
  }

  void add_snapshot() {
    add_input_flags(add("snapshot", "Save the cluster to a file, with only what scheduling needs",
                        "Example:\n  berth snapshot > cluster.json", [this] { return snapshot(offline_); }),
                    offline_);
  }

  void add_convert() {
    add_convert_flags(
        add("convert", "Print the Kubernetes manifests for a Compose file",
            "Example:\n  berth convert -f compose.yaml | kubectl apply -f -", [this] { return convert(offline_); }),
        offline_);
  }

  void add_trust() {
    add_trust_flags(add("trust", "Grade an image from its SBOM, scan and signature, and print an ImageTrust",
                        "Example:\n  berth trust registry.example/web@sha256:... --sbom sbom.json --scan trivy.json "
                        "--bundle web.sigstore.json --live",
                        [this] { return grade_image(offline_, trust_); }),
                    offline_, trust_);
  }

  void add_webhook() {
    add_webhook_flags(add("webhook", "Apply scheduling policies at admission, and record GitHub's pushes",
                          "Example:\n  berth webhook --tls-cert-file tls.crt --tls-private-key-file tls.key "
                          "--github-secret-file secret",
                          [this] { return run_webhook(webhook_); }),
                      webhook_);
  }

  void add_serve() {
    add_serve_flags(
        add("serve", "Be the scheduler of a live cluster",
            "Example:\n  berth serve --kubeconfig /etc/kubernetes/scheduler.conf\n\nkube-scheduler's other flags are "
            "accepted with a warning, unless ignoring one would be unsafe.",
            [this] { return serve(serving_); }),
        serving_);
  }

  void add_agent() {
    add_agent_flags(add("agent", "Publish this node's real load, NUMA zones and cache ways for the scheduler",
                        "Example:\n  berth agent --node-name worker-1 --kubeconfig agent.conf",
                        [this] { return run_agent(agent_); }),
                    agent_);
  }

  void add_completion() {
    const auto print = [this] {
      std::cout << completion_script(name_, words_of(app_));
      return Outcome::fine;
    };
    add("completion", "Print a shell's completion script", "Example:\n  source <(berth completion bash)", print)
        .add_option("SHELL", name_, "bash, zsh or fish")
        ->required()
        ->check(CLI::IsMember({"bash", "zsh", "fish"}).description(""))
        ->type_name("");
  }

  /// For the build, which installs what it prints.
  void add_man_page() {
    const auto print = [this] {
      std::vector<CommandHelp> commands;
      std::ranges::transform(shown_commands(app_), std::back_inserter(commands),
                             [](const CLI::App* command) { return help_of(*command); });
      std::cout << man_page(help_of(app_), commands);
      return Outcome::fine;
    };
    add("man-page", "", "", print).group("");
  }

  CLI::App& app_;
  std::map<const CLI::App*, std::function<Result<Outcome>()>> actions_;
  OfflineOptions offline_;
  UpgradeOptions upgrading_;
  LintOptions lint_;
  CheckOptions checking_;
  RebalanceOptions rebalancing_;
  RecommendOptions recommending_;
  CostChoices costing_;
  ServeOptions serving_;
  AgentOptions agent_;
  WebhookOptions webhook_;
  TrustOptions trust_;
  std::string job_;  ///< The group of --help that the next commands go in.
  int port_ = 0;
  std::string name_;
  std::string by_ = "node";
  std::optional<std::size_t> most_copies_;
};

/// In reverse, as the parser wants them. Under the name kube-scheduler, the program is `berth serve`.
std::vector<std::string> arguments_of(std::span<const char* const> words) {
  std::vector<std::string> arguments(words.rbegin(), words.rend() - (words.empty() ? 0 : 1));
  if (!words.empty() && std::string_view(words[0]).ends_with("kube-scheduler") &&
      std::ranges::count(arguments, "--version") == 0) {
    arguments.emplace_back("serve");
  } else if (!arguments.empty() && (arguments.back() == "help" || arguments.back() == "version")) {  // As with kubectl.
    std::string flag = "--" + arguments.back();
    arguments.pop_back();
    arguments.insert(arguments.begin(), std::move(flag));
  }
  return arguments;
}

}  // namespace

int run(int argc, const char* const* argv) {
  std::set_new_handler(end_for_lack_of_memory);
  CLI::App app("berth tells why pods are Pending, whether a change will run, and what a cluster should cost.", "berth");
  app.set_version_flag("--version", "berth " BERTH_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Exit codes: 0 if nothing is wrong, 1 if something is wrong or was not judged, 2 for bad input or usage.");

  Commands commands(app);
  try {
    app.parse(arguments_of({argv, static_cast<std::size_t>(argc)}));
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> parsed = app.get_subcommands();
    const std::string hint =
        usage_hint(words_of(app), parsed.empty() ? "" : parsed.front()->get_name(), app.remaining(true));
    print_error(hint.empty() ? std::string(error.what()) + "; see --help" : hint);
    return bad_usage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return bad_usage;
  }
  const Result<Outcome> outcome = commands.run();
  if (!outcome || !std::cout.flush()) {
    print_error(outcome ? "cannot write to standard output" : outcome.error().message);
    return bad_usage;
  }
  return static_cast<int>(*outcome);
}

}  // namespace berth::cli
