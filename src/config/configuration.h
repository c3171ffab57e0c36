#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/document.h"
#include "base/error.h"
#include "engine/profile.h"
#include "engine/queue.h"

namespace berth {

struct ClientConnection {
  std::string kubeconfig;
  double qps = 0;  ///< Zero where none is stated.
  std::int32_t burst = 0;
};

/// A KubeSchedulerConfiguration with its plugins made. The profiles can serve one ClusterState.
struct Configuration {
  std::vector<Profile> profiles;
  Backoff backoff;
  ClientConnection client;
  std::optional<bool> leader_elect;
  std::vector<std::string> warnings;
};

/// What kube-scheduler runs without --config.
Configuration default_configuration();

/// `source` names the file in errors and warnings.
Result<Configuration> configure(const api::Document& document, std::string_view source);

}  // namespace berth
