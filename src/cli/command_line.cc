// The flags of all commands are here so that the parser's headers, which are slow to compile, are read once.

#include "cli/command_line.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <iostream>

#include "api/decode_values.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/completion.h"
#include "cli/serve_flags.h"
#include "cli/terminal.h"

namespace berth::cli {
namespace {

constexpr int bad_usage = 2;

void add_cluster_flags(CLI::App& command, ClusterChoice& choice) {
  command
      .add_option("--kubeconfig", choice.kubeconfig, "The kubeconfig to use, instead of $KUBECONFIG or ~/.kube/config")
      ->type_name("FILE");
  command.add_option("--context", choice.context, "The kubeconfig's context to use")->type_name("NAME");
}

void add_engine_flags(CLI::App& command, std::string& config, std::uint64_t& seed) {
  command.add_option("--config", config, "A KubeSchedulerConfiguration")->type_name("FILE");
  command.add_option("--seed", seed, "Chooses among nodes that tie (default 0)")->type_name("N");
}

void add_input_flags(CLI::App& command, OfflineOptions& options) {
  const auto add_source = [&](const std::string& names, bool applied, const std::string& help) {
    const auto keep = [&options, applied](const std::string& path) {
      options.sources.push_back({.path = path, .applied = applied});
    };
    command.add_option_function<std::string>(names, keep, help)->type_name("PATH")->trigger_on_parse();
  };
  add_source("-f,--filename", false, "Manifests or a dump: a file, a folder, or - for standard input; repeatable");
  add_source("--apply", true, "The same, but taken as being applied even where objects have a uid");
  command.add_flag("--live", options.live, "Also read the cluster of the current kubeconfig, read-only");
  add_cluster_flags(command, options.cluster);
  command.add_option("-n,--namespace", options.namespace_name, "For objects and pod names that give none")
      ->type_name("NAME");
}

void add_offline_flags(CLI::App& command, OfflineOptions& options, const std::vector<std::string>& formats) {
  add_input_flags(command, options);
  add_engine_flags(command, options.config, options.seed);
  command.add_option("-o,--output", options.output, "How to print the result (default table)")
      ->check(CLI::IsMember(formats).description(""))
      ->type_name(fmt::to_string(fmt::join(formats, "|")));
  command.add_flag("--all", options.all, "Do not cut long tables and lists short");
  command.add_flag("--timings", options.timings, "Print the time of each stage on standard error");
}

template <typename Value>
CLI::Option* add_repeatable(CLI::App& command, const std::string& name, std::vector<Value>& values,
                            const std::string& type, const std::string& help) {
  return command.add_option(name, values, help)->allow_extra_args(false)->type_name(type);
}

void add_what_if_flags(CLI::App& command, WhatIf& what_if) {
  for (CLI::Option* option : {
           add_repeatable(command, "--add-node", what_if.added, "NODE[=COUNT]", "Add copies of a node"),
           add_repeatable(command, "--label", what_if.labels, "NODES LABEL",
                          "Set a label, as key=value, or remove one, as key-"),
           add_repeatable(command, "--taint", what_if.taints, "NODES TAINT",
                          "Add a taint, as key=value:Effect, or remove one, as key-"),
           add_repeatable(command, "--remove-node", what_if.removed, "NODES", "Remove nodes at once"),
           add_repeatable(command, "--drain", what_if.drained, "NODES",
                          "Cordon nodes, and evict their pods as budgets allow"),
           add_repeatable(command, "--scale", what_if.scaled, "WORKLOAD=COUNT",
                          "Scale a workload, as in deploy/web=10"),
           add_repeatable(command, "--restart", what_if.restarted, "WORKLOAD",
                          "Roll a workload, or with the word applied all that are being applied"),
       }) {
    option->group("What if (NODES is names with commas between them, or a label selector)");
  }
}

void add_duration(CLI::App& command, const std::string& name, std::optional<std::chrono::milliseconds>& target,
                  const std::string& help) {
  command
      .add_option_function<std::string>(
          name, [&target](const std::string& text) { target = api::parse_duration(text); }, help)
      ->check([](const std::string& text) {
        return api::parse_duration(text) ? "" : "expected a duration such as 15s or 1m30s";
      })
      ->type_name("DURATION");
}

void add_logging_flag(CLI::App& command, std::string& format) {
  command.add_option("--logging-format", format, "text, the default, or json")
      ->check(CLI::IsMember({"text", "json"}).description(""))
      ->type_name("FORMAT");
}

void add_agent_flags(CLI::App& command, AgentOptions& options) {
  agent::Settings& settings = options.settings;
  command.add_option("--node-name", settings.node, "The Node that this is")
      ->envname("NODE_NAME")
      ->required()
      ->type_name("NAME");
  command.add_option("--node-id", settings.node_id, "The metrics' node_id, in place of that name")
      ->envname("NODE_ID")
      ->type_name("TEXT");
  command.add_option("--node-role", settings.role, "Their role, in place of what the Node's labels say")
      ->envname("NODE_ROLE")
      ->type_name("TEXT");
  add_cluster_flags(command, options.cluster);
  for (const auto& [name, root] : {std::pair("proc", &settings.roots.proc), std::pair("sys", &settings.roots.sys),
                                   std::pair("cgroup", &settings.roots.cgroup)}) {
    command
        .add_option_function<std::string>(
            fmt::format("--{}-root", name), [target = root](const std::string& path) { *target = path; },
            fmt::format("Where the host's {} is mounted", root->string()))
        ->check(CLI::Validator(CLI::ExistingDirectory).description(""))
        ->type_name("PATH");
  }
  add_duration(command, "--interval", options.interval, "Between measurements (default 5s)");
  add_duration(command, "--smoothing", options.smoothing, "The time constant of their moving average (default 30s)");
  add_duration(command, "--heartbeat", options.heartbeat, "Between writes while little changes (default 1m)");
  command
      .add_option("--material-change", settings.pace.material_change,
                  "A change of share that is written sooner (default 0.05)")
      ->check(CLI::Range(0.0, 1.0).description(""))
      ->type_name("SHARE");
  command.add_option("--bind-address", settings.listener.address, "Where to serve /metrics, over HTTP")
      ->type_name("IP")
      ->capture_default_str();
  command.add_option("--metrics-port", settings.listener.port, "Its port, or 0 for none (default 10261)")
      ->check(CLI::Range(0, 65535).description(""))
      ->type_name("PORT");
  add_logging_flag(command, options.logging_format);
}

void add_election_flags(CLI::App& command, ServeOptions& options) {
  command.add_flag("--leader-elect", options.leader_elect, "Schedule only while holding a Lease (default true)")
      ->each([&options](const std::string&) { options.has_leader_elect = true; });
  add_duration(command, "--leader-elect-lease-duration", options.lease_duration,
               "How long others wait for a silent leader (default 15s)");
  add_duration(command, "--leader-elect-renew-deadline", options.renew_deadline,
               "How long a leader goes on without a renewal (default 10s)");
  add_duration(command, "--leader-elect-retry-period", options.retry_period,
               "Between attempts at the lease (default 2s)");
  command.add_option("--leader-elect-resource-name", options.lease_name, "The Lease (default kube-scheduler)")
      ->type_name("NAME");
  command
      .add_option("--leader-elect-resource-namespace", options.lease_namespace, "Its namespace (default kube-system)")
      ->type_name("NAME");
  command.add_option("--leader-elect-resource-lock")->check(CLI::IsMember({"leases"}))->group("");
}

void add_https_flags(CLI::App& command, ServeOptions& options) {
  Listener& listener = options.listener;
  command.add_option("--bind-address", listener.address, "Where to serve HTTPS")
      ->type_name("IP")
      ->capture_default_str();
  command.add_option("--secure-port", listener.port, "The port for HTTPS, or 0 for none (default 10259)")
      ->check(CLI::Range(0, 65535).description(""))
      ->type_name("PORT");
  CLI::Option* certificate =
      command.add_option("--tls-cert-file", listener.certificate_file, "Without it, the certificate is self-signed")
          ->type_name("FILE");
  certificate->needs(command.add_option("--tls-private-key-file", listener.key_file, "The certificate's key")
                         ->type_name("FILE")
                         ->needs(certificate));
  command
      .add_option_function<std::string>(
          "--tls-min-version",
          [&listener](const std::string& version) { listener.needs_tls_1_3 = version == "VersionTLS13"; },
          "VersionTLS12, which is also the least, or VersionTLS13")
      ->check(CLI::IsMember({"VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13"}).description(""))
      ->type_name("VERSION");
  command.add_option("--tls-cipher-suites", listener.cipher_suites, "For TLS 1.2, by their IANA names")
      ->delimiter(',')
      ->take_all()
      ->type_name("NAMES");
  command
      .add_option("--client-ca-file", options.client_authority_file,
                  "Signs callers' certificates; by default the cluster's is looked up")
      ->type_name("FILE");
  command.add_flag("--authentication-skip-lookup", options.skips_lookup, "Do not look it up");
  command
      .add_option("--authentication-kubeconfig", options.authentication_kubeconfig,
                  "For TokenReviews; by default the scheduler's own")
      ->type_name("FILE");
  command
      .add_option("--authorization-kubeconfig", options.authorization_kubeconfig, "For SubjectAccessReviews; likewise")
      ->type_name("FILE");
  command
      .add_option("--authorization-always-allow-paths", options.open_paths, "The HTTPS paths that are open to anyone")
      ->delimiter(',')
      ->take_all()
      ->type_name("PATHS")
      ->capture_default_str();
}

void add_serve_flags(CLI::App& command, ServeOptions& options) {
  command.option_defaults()->take_last();  // As with kube-scheduler, a flag that is repeated is no error.
  add_cluster_flags(command, options.cluster);
  add_engine_flags(command, options.config, options.seed);
  command.add_option("--master", options.master, "The API server's address, instead of the kubeconfig's")
      ->type_name("URL");
  command.add_option("--kube-api-qps", options.qps, "Writes a second; by default the API server sets the pace")
      ->type_name("N");
  command.add_option("--kube-api-burst", options.burst, "Writes at once, above that rate")->type_name("N");
  add_duration(command, "--pod-max-in-unschedulable-pods-duration", options.flush_interval,
               "Between retries of every Pending pod (default 5m)");
  add_election_flags(command, options);
  add_https_flags(command, options);
  add_logging_flag(command, options.logging_format);
  command.add_option("-v,--v", options.verbosity, "From 2 up, each binding is logged")->type_name("LEVEL");
  for (const ForeignFlag& flag : foreign_flags()) {
    const std::string name(flag.name);
    const auto keep = [&options, name](const std::string& value) { options.foreign_flags.emplace_back(name, value); };
    (flag.takes_value ? command.add_option_function<std::string>("--" + name, keep)->trigger_on_parse()
                      : command.add_flag_function("--" + name, [keep](std::int64_t) { keep(""); }))
        ->group("");
  }
}

std::vector<CommandWords> words_of(const CLI::App& app) {
  std::vector<CommandWords> commands;
  for (const CLI::App* command : app.get_subcommands({})) {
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
    add_plan();
    add_explain();
    add_capacity();
    add_survive();
    add_lint();
    add_snapshot();
    add_serve();
    add_agent();
    add_completion();
  }

  /// Requires that one was parsed.
  Result<Outcome> run() { return actions_.at(app_.get_subcommands().front())(); }

 private:
  CLI::App& add(const std::string& name, const std::string& summary, const std::string& examples,
                std::function<Result<Outcome>()> action) {
    CLI::App* command = app_.add_subcommand(name, summary)->footer(examples);
    actions_[command] = std::move(action);
    return *command;
  }

  void add_plan() {
    CLI::App& command =
        add("plan", "Schedule every unbound pod in the input, and show where each goes",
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
    CLI::App& command = add("explain", "Tell why pods are Pending and what would fix it, or why a pod gets its node",
                            "Examples:\n  berth explain --live\n  berth explain trainer-0 -n ml --live\n  berth "
                            "explain deploy/web -f cluster.yaml -f web.yaml",
                            [this] { return explain(offline_, name_); });
    command.add_option("NAME", name_, "A pod, or a workload such as deploy/web; without one, all that is Pending")
        ->type_name("");
    add_offline_flags(command, offline_, {"table", "json", "html"});
    add_what_if_flags(command, offline_.what_if);
  }

  void add_capacity() {
    CLI::App& command = add("capacity", "Count how many more replicas fit, and what runs out first",
                            "Example:\n  berth capacity deploy/web -n shop --live",
                            [this] { return capacity(offline_, name_, most_copies_); });
    command.add_option("NAME", name_, "A pod, or a workload such as deploy/web")->required()->type_name("");
    add_offline_flags(command, offline_, {"table", "json"});
    command.add_option("--limit", most_copies_, "Stop counting here (default 1000000)")
        ->check(CLI::Range(1, 10'000'000).description(""))
        ->type_name("N");
  }

  void add_survive() {
    CLI::App& command = add("survive", "Lose each node or zone in turn, and show the workloads that are hurt",
                            "Examples:\n  berth survive --live\n  berth survive --by zone -f cluster.yaml -f deploy/",
                            [this] { return survive(offline_, by_); });
    command
        .add_option("--by", by_,
                    "What is lost at once: node, the default, zone, or the nodes with one value of any label")
        ->type_name("KEY");
    add_offline_flags(command, offline_, {"table", "json", "html"});
    add_what_if_flags(command, offline_.what_if);
  }

  void add_lint() {
    CLI::App& command = add(
        "lint", "Find what will keep pods Pending, or take a workload down",
        "Examples:\n  berth lint -f deploy/\n  berth lint --live --disable missing-limits --set limit-ratio=4 -o sarif",
        [this] { return lint(offline_, lint_); });
    add_offline_flags(command, offline_, {"table", "json", "sarif"});
    add_repeatable(command, "--only", lint_.only, "RULES", "Check these rules alone")->delimiter(',');
    add_repeatable(command, "--disable", lint_.disabled, "RULES", "Leave these rules out")->delimiter(',');
    add_repeatable(command, "--set", lint_.thresholds, "NAME=NUMBER", "Change a threshold")->delimiter(',');
    command.add_flag("--applied-only", lint_.applied_only, "Report nothing on the cluster's present state");
    command.add_flag("--rules", lint_.lists_rules, "List the rules and the thresholds");
  }

  void add_snapshot() {
    add_input_flags(add("snapshot", "Print what scheduling needs of the cluster, or of files, and nothing else",
                        "Example:\n  berth snapshot > cluster.json", [this] { return snapshot(offline_); }),
                    offline_);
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
    add_agent_flags(add("agent", "Measure this node's real load, and publish it for the scheduler",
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

  CLI::App& app_;
  std::map<const CLI::App*, std::function<Result<Outcome>()>> actions_;
  OfflineOptions offline_;
  LintOptions lint_;
  ServeOptions serving_;
  AgentOptions agent_;
  std::string name_;
  std::string by_ = "node";
  std::optional<std::size_t> most_copies_;
};

/// For a misspelt command or flag. Empty if there is none, or nothing is like it.
std::string hint_for(const CLI::App& app) {
  const std::vector<CLI::App*> parsed = app.get_subcommands();
  const std::vector<CommandWords> commands = words_of(app);
  std::vector<std::string_view> known;
  for (const CommandWords& command : commands) {
    if (parsed.empty()) {
      known.push_back(command.name);
    } else if (parsed.front()->get_name() == command.name) {
      known.assign(command.flags.begin(), command.flags.end());
    }
  }
  for (const std::string& word : app.remaining(true)) {
    if (const std::string hint = did_you_mean(word.substr(0, word.find('=')), known); !hint.empty()) {
      return fmt::format("there is no {} {}{}", parsed.empty() ? "command" : "flag", word.substr(0, word.find('=')),
                         hint);
    }
  }
  return "";
}

/// In reverse, as the parser wants them. Under the name kube-scheduler, the program is `berth serve`.
std::vector<std::string> arguments_of(std::span<const char* const> words) {
  std::vector<std::string> arguments(words.rbegin(), words.rend() - (words.empty() ? 0 : 1));
  if (!words.empty() && std::string_view(words[0]).ends_with("kube-scheduler") &&
      std::ranges::count(arguments, "--version") == 0) {
    arguments.emplace_back("serve");
  }
  return arguments;
}

}  // namespace

int run(int argc, const char* const* argv) {
  CLI::App app("berth places pods as kube-scheduler does, from files or on a live cluster.", "berth");
  app.set_version_flag("--version", "berth " BERTH_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Exit codes: 0 if all is well, 1 if a pod stays Pending or a finding stands, 2 for bad input or usage.");

  Commands commands(app);
  try {
    app.parse(arguments_of({argv, static_cast<std::size_t>(argc)}));
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    const std::string hint = hint_for(app);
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
