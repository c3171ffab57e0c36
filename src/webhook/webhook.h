#pragma once

#include <stop_token>

#include "kube/kubeconfig.h"
#include "net/http_server.h"

namespace berth::webhook {

/// GitHub has a port and threads of its own: that one faces the internet, and must not hold up admission.
struct Settings {
  Listener admission{.address = "0.0.0.0", .port = 10262};
  int github_port = 10263;
  std::string github_secret_file;  ///< Without one, GitHub's port stays shut.
  bool guards_trust = false;
};

/// Serves until it is told to stop.
Result<> run(const Settings& settings, const ClusterAccess& access, const std::stop_token& stop);

}  // namespace berth::webhook
