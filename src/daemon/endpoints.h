#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "daemon/metrics.h"
#include "net/https_server.h"

namespace berth {

/// The daemon's HTTPS routes. Safe to call from any thread.
struct Endpoints {
  /// Open to anyone. An entry that ends in * is a prefix. All other paths are refused.
  std::vector<std::string> open_paths;
  const Metrics& metrics;
  const std::atomic<bool>& is_ready;

  Reply operator()(const IncomingRequest& request) const;
};

}  // namespace berth
