#include "apps/agent/agent.h"

#include "cli/command.h"
#include "serve/signals.h"
#include "serve/telemetry/logging.h"

namespace berth::cli {

#ifndef BERTH_AGENT
Result<Outcome> run_agent(const AgentOptions& /*options*/) {
  return fail("the agent runs only on Linux, and this berth was built without it");
}
#else
Result<Outcome> run_agent(const AgentOptions& options) {
  start_logging(options.logging_format == "json", 0);
  if (options.settings.node.empty() && !options.removes_topologies) {
    return fail("--node-name is required; see --help");
  }
  agent::Settings settings = options.settings;
  settings.listener.tls.source = options.certificate_files;
  const auto given_or = [](const std::optional<std::chrono::milliseconds>& given, agent::Seconds usual) {
    return given ? agent::Seconds(*given) : usual;
  };
  settings.interval = given_or(options.interval, settings.interval);
  settings.pace.smoothing = given_or(options.smoothing, settings.pace.smoothing);
  settings.pace.heartbeat = given_or(options.heartbeat, settings.pace.heartbeat);
  settings.pace.least_gap = 2 * settings.interval;
  if (settings.interval < std::chrono::milliseconds(100) || settings.pace.heartbeat < settings.interval) {
    return fail("--interval must be at least 100ms, and no longer than --heartbeat");
  }
  const Result<ClusterAccess> access = find_cluster(options.cluster);
  BERTH_TRY(access);
  if (options.removes_topologies) {
    BERTH_TRY(agent::remove_topologies(*access));
    return Outcome::fine;
  }
  std::stop_source stop;
  const StopSignal signal([&] { stop.request_stop(); });
  BERTH_TRY(agent::run(settings, *access, stop.get_token()));
  return Outcome::fine;
}
#endif

}  // namespace berth::cli
