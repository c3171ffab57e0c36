// The flags of all commands are here so that the parser's headers, which are slow to compile, are read once.

#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/command.h"
#include "cli/completion.h"
#include "cli/serve_flags.h"
#include "cli/terminal.h"
#include "config/extenders.h"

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

void add_offline_flags(CLI::App& command, OfflineOptions& options) {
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
  add_engine_flags(command, options.config, options.seed);
  command.add_option("-n,--namespace", options.namespace_name, "For objects and pod names that give none")
      ->type_name("NAME");
  command.add_option("-o,--output", options.output, "How to print the result (default table)")
      ->check(CLI::IsMember({"table", "json"}).description(""))
      ->type_name("table|json");
  command.add_flag("--all", options.all, "Do not cut long tables and lists short");
  command.add_flag("--timings", options.timings, "Print the time of each stage on standard error");
}

void add_duration(CLI::App& command, const std::string& name, std::optional<std::chrono::milliseconds>& target,
                  const std::string& help) {
  command
      .add_option_function<std::string>(
          name, [&target](const std::string& text) { target = parse_duration(text); }, help)
      ->check([](const std::string& text) {
        return parse_duration(text) ? "" : "expected a duration such as 15s or 1m30s";
      })
      ->type_name("DURATION");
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
  command.add_option("--logging-format", options.logging_format, "text, the default, or json")
      ->check(CLI::IsMember({"text", "json"}).description(""))
      ->type_name("FORMAT");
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
  app.footer("Exit codes: 0 if all is placed, 1 if a pod stays Pending, 2 for bad input or usage.");

  OfflineOptions offline;
  CLI::App* plan_command =
      app.add_subcommand("plan", "Schedule every unbound pod in the input, and show where each goes");
  plan_command->footer(
      "Examples:\n  berth plan -f cluster.yaml -f deploy/\n  helm template ./chart | berth plan --live -f -");
  add_offline_flags(*plan_command, offline);

  std::string pod;
  CLI::App* explain_command = app.add_subcommand("explain", "Judge one pod against every node");
  explain_command->footer(
      "Examples:\n  berth explain web-0 -f cluster.yaml -f web.yaml\n  berth explain trainer-0 -n ml --live");
  explain_command->add_option("POD", pod, "NAME, or NAMESPACE/NAME")->required()->type_name("");
  add_offline_flags(*explain_command, offline);

  ServeOptions serving;
  CLI::App* serve_command = app.add_subcommand("serve", "Be the scheduler of a live cluster");
  serve_command->footer(
      "Example:\n  berth serve --kubeconfig /etc/kubernetes/scheduler.conf\n\nkube-scheduler's other flags are "
      "accepted with a warning, unless ignoring one would be unsafe.");
  add_serve_flags(*serve_command, serving);

  std::string shell;
  CLI::App* completion_command = app.add_subcommand("completion", "Print a shell's completion script");
  completion_command->footer("Example:\n  source <(berth completion bash)");
  completion_command->add_option("SHELL", shell, "bash, zsh or fish")
      ->required()
      ->check(CLI::IsMember({"bash", "zsh", "fish"}).description(""))
      ->type_name("");

  try {
    app.parse(arguments_of({argv, static_cast<std::size_t>(argc)}));
  } catch (const CLI::Success& help_or_version) {
    return app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    print_error(std::string(error.what()) + "; see --help");
    return bad_usage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return bad_usage;
  }
  const Result<Outcome> outcome = [&]() -> Result<Outcome> {
    if (completion_command->parsed()) {
      std::cout << completion_script(shell, words_of(app));
      return Outcome::fine;
    }
    if (plan_command->parsed()) {
      return plan(offline);
    }
    return explain_command->parsed() ? explain(offline, pod) : serve(serving);
  }();
  if (!outcome || !std::cout.flush()) {
    print_error(outcome ? "cannot write to standard output" : outcome.error().message);
    return bad_usage;
  }
  return static_cast<int>(*outcome);
}

}  // namespace berth::cli
