#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "io/http/http_server.h"
#include "serve/live_configuration.h"
#include "serve/settings.h"

namespace berth {

struct DaemonOptions {
  LiveConfiguration::Source configuration;
  ClusterAccess access;
  ClusterAccess authentication;
  ClusterAccess authorization;
  bool looks_up_client_authority = true;
  std::uint64_t seed = 0;
  std::chrono::milliseconds flush_interval{};
  Listener listener;  ///< Port zero for none.
  std::vector<std::string> open_paths;
  std::optional<std::chrono::milliseconds> shadow;  ///< The settling time, if it is only to judge another scheduler.
  std::optional<std::string> partition_label;       ///< If it is one of several peers.
  HealingSettings healing;
  TracingSettings tracing;
  std::string tracing_headers;  ///< They hold secrets.
  bool follows_jobs = false;
};

/// Schedules a live cluster until SIGTERM or SIGINT. Call before the process has any other thread.
/// Errors are those of starting; once running, it waits out whatever the API server does.
Result<> run_daemon(const DaemonOptions& options);

}  // namespace berth
