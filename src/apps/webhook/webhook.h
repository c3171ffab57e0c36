#pragma once

#include <optional>
#include <stop_token>

#include "io/http/http_server.h"
#include "io/kube/kubeconfig.h"

namespace berth::webhook {

/// GitHub has a port and threads of its own: that one faces the internet, and must not hold up admission.
struct Settings {
  Listener admission{.port = 10262};
  std::string certificate_secret;  ///< NAMESPACE/NAME, in place of files. See CertificateKeeper.
  std::string configuration_name;
  int github_port = 10263;
  std::string github_secret_file;            ///< Without one, GitHub's port stays shut.
  std::optional<bool> guards_trust;          ///< Unless it is given, it guards while some policy has trust rules.
  std::vector<std::string> scheduler_names;  ///< Those that berth serves.
};

/// Serves until it is told to stop.
Result<> run(const Settings& settings, const ClusterAccess& access, const std::stop_token& stop);

}  // namespace berth::webhook
