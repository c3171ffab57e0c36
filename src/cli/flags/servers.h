#pragma once

#include "cli/flags/common.h"
#include "cli/serve_flags.h"

/// The flags of serve, webhook and agent.
namespace berth::cli {

inline void add_logging_flag(CLI::App& command, std::string& format) {
  command.add_option("--logging-format", format, "text, the default, or json")
      ->check(CLI::IsMember({"text", "json"}).description(""))
      ->type_name("FORMAT");
}

inline void add_tls_flags(CLI::App& command, Listener& listener, CertificateFiles& files,
                          const std::string& certificate_help) {
  command
      .add_option("--bind-address", listener.address, "Where to serve HTTPS; 0.0.0.0 and :: each mean IPv4 and IPv6")
      ->type_name("IP")
      ->capture_default_str();
  command
      .add_option(std::string(listener.port_flag), listener.port,
                  fmt::format("The port for HTTPS, or 0 for none (default {})", listener.port))
      ->check(CLI::Range(0, 65535).description(""))
      ->type_name("PORT");
  CLI::Option* certificate =
      command.add_option("--tls-cert-file", files.certificate, certificate_help)->type_name("FILE");
  certificate->needs(command.add_option("--tls-private-key-file", files.key, "The certificate's key")
                         ->type_name("FILE")
                         ->needs(certificate));
  command
      .add_option_function<std::string>(
          "--tls-min-version",
          [&listener](const std::string& version) { listener.tls.needs_tls_1_3 = version == "VersionTLS13"; },
          "VersionTLS12, which is also the least, or VersionTLS13")
      ->check(CLI::IsMember({"VersionTLS10", "VersionTLS11", "VersionTLS12", "VersionTLS13"}).description(""))
      ->type_name("VERSION");
  command.add_option("--tls-cipher-suites", listener.tls.cipher_suites, "For TLS 1.2, by their IANA names")
      ->delimiter(',')
      ->take_all()
      ->type_name("NAMES");
}

inline void add_caller_flags(CLI::App& command, CertificateFiles& files, std::vector<std::string>& open_paths,
                             const std::string& authority_help) {
  command.add_option("--client-ca-file", files.authority, authority_help)->type_name("FILE");
  command.add_option("--authorization-always-allow-paths", open_paths, "The HTTPS paths that are open to anyone")
      ->delimiter(',')
      ->take_all()
      ->type_name("PATHS")
      ->capture_default_str();
}

inline void add_agent_flags(CLI::App& command, AgentOptions& options) {
  agent::Settings& settings = options.settings;
  command.add_option("--node-name", settings.node, "The Node that this is; required")
      ->envname("NODE_NAME")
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
  CLI::Option* topology =
      command.add_flag("--topology", settings.reports_topology, "Publish a NodeResourceTopology too");
  for (const auto& [name, target, help] :
       {std::tuple("--kubelet-root", &settings.kubelet_root,
                   "The kubelet's folder, which has pod-resources/kubelet.sock (default /var/lib/kubelet)"),
        std::tuple("--kubelet-config", &settings.kubelet_config,
                   "Its configuration file; by default the kubelet is asked")}) {
    command.add_option_function<std::string>(
               name, [path = target](const std::string& given) { *path = given; }, help)
        ->needs(topology)
        ->type_name("PATH");
  }
  command
      .add_flag("--remove-topologies", options.removes_topologies,
                "Delete the NodeResourceTopologies of all agents, and exit")
      ->excludes(topology);
  command.add_flag("--enforce-cache-ways", settings.enforces_cache_ways,
                   "Give each pod that asks for ways of the L3 cache a resctrl group");
  add_duration(command, "--interval", options.interval, "Between measurements (default 5s)");
  add_duration(command, "--smoothing", options.smoothing, "The time constant of their moving average (default 30s)");
  add_duration(command, "--heartbeat", options.heartbeat, "Between writes while little changes (default 1m)");
  command
      .add_option("--material-change", settings.pace.material_change,
                  "A change of share that is written sooner (default 0.05)")
      ->check(CLI::Range(0.0, 1.0).description(""))
      ->type_name("SHARE");
  add_tls_flags(command, settings.listener, options.certificate_files, "Without it, the certificate is self-signed");
  add_caller_flags(command, options.certificate_files, settings.open_paths, "Signs callers' certificates");
  add_logging_flag(command, options.logging_format);
}

inline void add_election_flags(CLI::App& command, ServeOptions& options) {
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
  CLI::Option* peers =
      command.add_flag("--peers", options.has_peers, "Schedule together with the other replicas, with no leader");
  command.add_option("--partition-label", options.partition_label, "The node label by which peers share the nodes out")
      ->type_name("KEY")
      ->capture_default_str()
      ->needs(peers);
}

inline void add_webhook_flags(CLI::App& command, WebhookOptions& options) {
  webhook::Settings& settings = options.settings;
  add_cluster_flags(command, options.cluster);
  add_tls_flags(command, settings.admission, options.certificate_files, "A certificate that the API server trusts");
  CLI::Option* secret =
      command
          .add_option("--certificate-secret", settings.certificate_secret,
                      "In place of those files, keep a new certificate in this Secret, named like the Service")
          ->type_name("NAMESPACE/NAME")
          ->excludes("--tls-cert-file");
  secret->needs(command
                    .add_option("--webhook-configuration", settings.configuration_name,
                                "The two webhook configurations whose caBundle is then kept up to date")
                    ->type_name("NAME")
                    ->needs(secret));
  command
      .add_flag_function(
          "--image-trust", [&settings](std::int64_t count) { settings.guards_trust = count > 0; },
          "Guard image trust even while no policy has rules; with =false, never guard it")
      ->take_last();
  command
      .add_option("--scheduler-name", settings.scheduler_names,
                  "A name that berth serves. Other schedulers' pods get a node affinity for their trust tier")
      ->type_name("NAME");
  command
      .add_option("--github-secret-file", settings.github_secret_file,
                  "Take GitHub's deliveries, signed with this secret")
      ->type_name("FILE");
  command.add_option("--github-port", settings.github_port, "The port for them, in plain HTTP (default 10263)")
      ->check(CLI::Range(0, 65535).description(""))
      ->type_name("PORT");
  add_logging_flag(command, options.logging_format);
}

inline void add_https_flags(CLI::App& command, ServeOptions& options) {
  add_tls_flags(command, options.listener, options.certificate_files, "Without it, the certificate is self-signed");
  add_caller_flags(command, options.certificate_files, options.open_paths,
                   "Signs callers' certificates; by default the cluster's is looked up");
  command.add_flag("--authentication-skip-lookup", options.skips_lookup,
                   "Do not look up the cluster's client authority");
  command
      .add_option("--authentication-kubeconfig", options.authentication_kubeconfig,
                  "For TokenReviews; by default the scheduler's own")
      ->type_name("FILE");
  command
      .add_option("--authorization-kubeconfig", options.authorization_kubeconfig, "For SubjectAccessReviews; likewise")
      ->type_name("FILE");
}

inline void add_operations_flags(CLI::App& command, ServeOptions& options) {
  const auto share = CLI::Range(0.0, 1.0).description("");
  CLI::Option* shadow =
      command.add_flag("--shadow", options.is_shadow, "Write nothing, and judge the bindings of another scheduler");
  add_duration(command, "--shadow-settle", options.settling_time,
               "How long a refusal must last there to count (default 10s)");
  command
      .add_flag("--heal", options.healing.acts,
                "Isolate the nodes that alerts name; without it, /alerts only says what it would do")
      ->excludes(shadow);
  command
      .add_option("--heal-max-share", options.healing.most_share,
                  "Refuse to have more of the nodes isolated (default 0.25)")
      ->check(share)
      ->type_name("SHARE");
  command
      .add_option("--heal-max-evictions", options.healing.most_evictions,
                  "From isolated nodes, every five seconds (default 20)")
      ->check(CLI::Range(1, 10'000).description(""))
      ->type_name("N");
  command.add_flag("--cronjob-metrics", options.follows_jobs,
                   "Follow Jobs, for the run time and retries of each CronJob");
  command
      .add_option("--otlp-endpoint", options.tracing.endpoint,
                  "Send each pod's stages as spans to this OTLP/HTTP collector")
      ->type_name("URL");
  command.add_option("--otlp-sample", options.tracing.share, "The share of the pods that are traced (default 1)")
      ->check(share)
      ->type_name("SHARE");
}

inline void add_serve_flags(CLI::App& command, ServeOptions& options) {
  command.option_defaults()->take_last();  // As with kube-scheduler, a flag that is repeated is no error.
  add_cluster_flags(command, options.cluster);
  add_engine_flags(command, options.config, options.seed);
  add_version(command, "--emulated-version,--kube-version", options.kubernetes.version,
              "Decide as this version of Kubernetes, in place of the API server's");
  add_feature_gates_flag(command, options.kubernetes);
  command.add_option("--master", options.master, "The API server's address, instead of the kubeconfig's")
      ->type_name("URL");
  command.add_option("--kube-api-qps", options.qps, "Writes a second; by default the API server sets the pace")
      ->type_name("N");
  command.add_option("--kube-api-burst", options.burst, "Writes at once, above that rate")->type_name("N");
  add_duration(command, "--pod-max-in-unschedulable-pods-duration", options.flush_interval,
               "Between retries of every Pending pod (default 5m)");
  add_election_flags(command, options);
  add_https_flags(command, options);
  add_operations_flags(command, options);
  add_logging_flag(command, options.logging_format);
  command.add_option("-v,--v", options.verbosity, "From 2 up, each binding is logged")->type_name("LEVEL");
  for (const ForeignFlag& flag : foreign_flags()) {
    const std::string name(flag.name);
    const auto keep = [&options, name](const std::string& /*value*/) { options.foreign_flags.push_back(name); };
    (flag.takes_value ? command.add_option_function<std::string>("--" + name, keep)->trigger_on_parse()
                      : command.add_flag_function("--" + name, [keep](std::int64_t) { keep(""); }))
        ->group("");
  }
}

}  // namespace berth::cli
