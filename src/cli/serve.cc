#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "base/text.h"
#include "cli/workspace.h"
#include "daemon/daemon.h"

namespace berth::cli {

Result<Outcome> serve(const ServeOptions& options) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("berth"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l: %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(options.verbosity >= 2 ? spdlog::level::debug : spdlog::level::info);

  auto configuration = load_configuration(options.config);
  BERTH_TRY(configuration);
  for (const std::string& warning : configuration->warnings) {
    spdlog::warn("{}", printable(warning));
  }
  const std::optional<bool> leader_elect = options.leader_elect ? options.leader_elect : configuration->leader_elect;
  if (leader_elect == true) {
    return fail("leader election is not supported yet; run one replica, with --leader-elect=false");
  }
  if (!leader_elect) {
    spdlog::warn("there is no leader election: run one replica, and no other scheduler under the same name");
  }
  // As with kube-scheduler, the configuration file's kubeconfig comes before the flag's.
  ClusterChoice choice = options.cluster;
  choice.kubeconfig = configuration->client.kubeconfig.empty() ? choice.kubeconfig : configuration->client.kubeconfig;
  auto access = find_cluster(choice);
  BERTH_TRY(access);
  BERTH_TRY(run_daemon({.configuration = std::move(*configuration),
                        .access = std::move(*access),
                        .seed = options.seed,
                        .listener = {.address = options.bind_address,
                                     .port = options.secure_port,
                                     .certificate_file = options.certificate_file,
                                     .key_file = options.key_file},
                        .open_paths = options.open_paths}));
  return Outcome::fine;
}

}  // namespace berth::cli
