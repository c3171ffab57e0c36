// The flags of all commands are here so that the parser's headers, which are slow to compile, are read once.

#include "cli/command_line.h"

#include <CLI/CLI.hpp>
#include <iostream>

#include "cli/command.h"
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

void add_serve_flags(CLI::App& command, ServeOptions& options) {
  add_cluster_flags(command, options.cluster);
  add_engine_flags(command, options.config, options.seed);
  command.add_flag_function(
      "--leader-elect", [&options](std::int64_t count) { options.leader_elect = count > 0; },
      "Only false is supported");
  command.add_option("--bind-address", options.bind_address, "Where to serve HTTPS")
      ->type_name("IP")
      ->capture_default_str();
  command.add_option("--secure-port", options.secure_port, "The port for HTTPS, or 0 for none")
      ->check(CLI::Range(0, 65535))
      ->capture_default_str();
  CLI::Option* certificate =
      command.add_option("--tls-cert-file", options.certificate_file, "Without it, the certificate is self-signed")
          ->type_name("FILE");
  certificate->needs(command.add_option("--tls-private-key-file", options.key_file, "The certificate's key")
                         ->type_name("FILE")
                         ->needs(certificate));
  command
      .add_option("--authorization-always-allow-paths", options.open_paths,
                  "The HTTPS paths that are open, such as /metrics")
      ->delimiter(',')
      ->type_name("PATHS")
      ->capture_default_str();
  command.add_option("-v,--v", options.verbosity, "From 2 up, each binding is logged")->type_name("LEVEL");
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
  serve_command->footer("Example:\n  berth serve --kubeconfig scheduler.conf --leader-elect=false");
  add_serve_flags(*serve_command, serving);

  try {
    app.parse(argc, argv);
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
  const Result<Outcome> outcome = [&] {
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
