#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "io/kube/authorizer.h"
#include "serve/live_configuration.h"
#include "serve/telemetry/metrics.h"

namespace berth {

/// The daemon's HTTPS routes for GET. Safe to call from any thread.
struct Endpoints {
  /// Open to anyone. For all other paths the API server is asked.
  std::vector<std::string> open_paths;
  const LiveConfiguration& configuration;
  Authorizer& authorizer;
  const Metrics& metrics;
  const std::atomic<bool>& is_ready;

  Reply operator()(const IncomingRequest& request) const;
};

/// The body of /configz: the settings in force, with each profile's plugins resolved. It holds no key or certificate.
std::string describe_configuration(const Configuration& configuration);

}  // namespace berth
