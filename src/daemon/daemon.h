#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "config/configuration.h"
#include "kube/kubeconfig.h"
#include "net/https_server.h"

namespace berth {

struct DaemonOptions {
  Configuration configuration;
  ClusterAccess access;
  std::uint64_t seed = 0;
  Listener listener;  ///< Port zero for none.
  std::vector<std::string> open_paths;
};

/// Schedules a live cluster until SIGTERM or SIGINT. Call before the process has any other thread.
/// Errors are those of starting; once running, it waits out whatever the API server does.
Result<> run_daemon(DaemonOptions options);

}  // namespace berth
