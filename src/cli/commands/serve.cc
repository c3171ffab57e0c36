#include <spdlog/spdlog.h>

#include <cstdlib>
#include <filesystem>

#include "base/environment.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/serve_flags.h"
#include "io/files/documents.h"
#include "serve/daemon.h"
#include "serve/endpoints.h"
#include "serve/telemetry/logging.h"

namespace berth::cli {
namespace {

void apply_flags(const ServeOptions& options, Configuration& configuration) {
  LeaderElection& election = configuration.election;
  election = {.enabled = options.has_leader_elect ? options.leader_elect : election.enabled,
              .lease_duration = options.lease_duration.value_or(election.lease_duration),
              .renew_deadline = options.renew_deadline.value_or(election.renew_deadline),
              .retry_period = options.retry_period.value_or(election.retry_period),
              .name = options.lease_name.empty() ? election.name : options.lease_name,
              .namespace_name = options.lease_namespace.empty() ? election.namespace_name : options.lease_namespace};
  // As with kube-scheduler, what the file says of the client comes before these flags.
  ClientConnection& client = configuration.client;
  client = {.kubeconfig = client.kubeconfig.empty() ? options.cluster.kubeconfig : client.kubeconfig,
            .qps = client.qps != 0 ? client.qps : options.qps,
            .burst = client.burst != 0 ? client.burst : options.burst};
  const ClientConnection upstream_defaults{.qps = 50, .burst = 100};
  if (client.qps != 0 || client.burst != 0) {
    client.qps = client.qps != 0 ? client.qps : upstream_defaults.qps;
    client.burst = client.burst != 0 ? client.burst : upstream_defaults.burst;
  }
}

Result<> check_peers(const ServeOptions& options, const Configuration& configuration) {
  if (!options.has_peers) {
    return {};
  }
  if (options.is_shadow) {
    return fail("--peers and --shadow do not go together: a shadow binds nothing, so it has nothing to share out");
  }
  if (!configuration.election.enabled) {
    return fail("--peers needs Leases, but leader election is turned off");
  }
  if (!configuration.extenders.empty()) {
    return fail("--peers does not work with extenders, which keep accounts that expect one scheduler");
  }
  if (!api::is_label_key(options.partition_label)) {
    return fail("--partition-label: \"{}\" is not a label key", printable(options.partition_label));
  }
  if (!api::is_label_value(configuration.election.name)) {
    return fail(
        "--peers labels its Leases with the name \"{}\", so that must be a label value of at most 63 characters",
        printable(configuration.election.name));
  }
  return {};
}

Result<LoadedConfiguration> read_loaded(const ServeOptions& options) {
  std::error_code unused;
  std::string bytes =
      std::filesystem::is_regular_file(options.config, unused) ? read_file(options.config).value_or("") : "";
  Result<Configuration> configuration;
  if (!options.config.empty()) {
    Result<api::Document> document = read_document(options.config);
    BERTH_TRY(document);
    configuration = configure(std::move(*document), options.config);
  }
  BERTH_TRY(configuration);
  apply_flags(options, *configuration);
  BERTH_TRY(check_peers(options, *configuration));
  for (const std::string& warning : configuration->warnings) {
    spdlog::warn("{}", printable(warning));
  }
  return LoadedConfiguration{.configuration = *configuration,
                             .description = describe_configuration(*configuration),
                             .bytes = std::move(bytes)};
}

Result<> find_clusters(const ServeOptions& options, const std::string& kubeconfig, DaemonOptions& daemon) {
  Result<ClusterAccess> access = find_cluster({.kubeconfig = kubeconfig, .context = options.cluster.context});
  if (!options.master.empty() && (access || kubeconfig.empty())) {
    access = access.value_or(ClusterAccess());
    access->endpoint.url = options.master;
  }
  BERTH_TRY(access);
  const auto delegate = [&](const std::string& path) {
    return path.empty() ? access : find_cluster({.kubeconfig = path});
  };
  const Result<ClusterAccess> authentication = delegate(options.authentication_kubeconfig);
  const Result<ClusterAccess> authorization = delegate(options.authorization_kubeconfig);
  BERTH_TRY(authentication);
  BERTH_TRY(authorization);
  daemon.access = *access;
  daemon.authentication = *authentication;
  daemon.authorization = *authorization;
  return {};
}

}  // namespace

Result<Outcome> serve(const ServeOptions& options) {
  start_logging(options.logging_format == "json", options.verbosity);
  for (const std::string& name : options.foreign_flags) {
    BERTH_TRY(check_foreign_flag(name));
    spdlog::warn("--{} has no effect in berth", name);
  }
  const Result<LoadedConfiguration> first = read_loaded(options);
  BERTH_TRY(first);
  const Result<api::FeatureGates> gates = api::parse_feature_gates(options.kubernetes.feature_gates);
  BERTH_TRY(gates);

  DaemonOptions daemon{
      .configuration = {.path = options.config,
                        .first = *first,
                        .read = [&] { return read_loaded(options); },
                        .kube_version = options.kubernetes.version,
                        .gates = *gates},
      .looks_up_client_authority = !options.skips_lookup && options.certificate_files.authority.empty(),
      .seed = options.seed,
      .flush_interval = std::max<std::chrono::milliseconds>(options.flush_interval.value_or(std::chrono::minutes(5)),
                                                            std::chrono::seconds(1)),
      .listener = options.listener,
      .open_paths = options.open_paths,
      .shadow =
          options.is_shadow ? std::optional(options.settling_time.value_or(std::chrono::seconds(10))) : std::nullopt,
      .partition_label = options.has_peers ? std::optional(options.partition_label) : std::nullopt,
      .healing = options.healing,
      .tracing = options.tracing,
      .tracing_headers = environment_variable("OTEL_EXPORTER_OTLP_HEADERS").value_or(""),
      .follows_jobs = options.follows_jobs};
  daemon.listener.tls.source = options.certificate_files;
  BERTH_TRY(find_clusters(options, first->configuration.client.kubeconfig, daemon));
  BERTH_TRY(run_daemon(daemon));
  return Outcome::fine;
}

}  // namespace berth::cli
