#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "config/configuration.h"
#include "kube/kubeconfig.h"
#include "net/http_server.h"

namespace berth {

struct DaemonOptions {
  /// Makes the configuration afresh, since plugins serve one state, and a leader that is deposed starts a new one.
  std::function<Configuration()> configuration;
  std::string configuration_text;  ///< For /configz.
  ClusterAccess access;
  ClusterAccess authentication;
  ClusterAccess authorization;
  bool looks_up_client_authority = true;
  std::uint64_t seed = 0;
  std::chrono::milliseconds flush_interval{};
  Listener listener;  ///< Port zero for none.
  std::vector<std::string> open_paths;
};

/// Schedules a live cluster until SIGTERM or SIGINT. Call before the process has any other thread.
/// Errors are those of starting; once running, it waits out whatever the API server does.
Result<> run_daemon(const DaemonOptions& options);

}  // namespace berth
