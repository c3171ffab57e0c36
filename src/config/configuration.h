#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "api/manifest.h"
#include "base/error.h"
#include "config/extenders.h"
#include "engine/load_reader.h"
#include "engine/profile.h"
#include "engine/queue.h"

namespace berth {

struct ClientConnection {
  std::string kubeconfig;
  double qps = 0;  ///< Zero where none is stated.
  std::int32_t burst = 0;
};

struct LeaderElection {
  bool enabled = true;
  std::chrono::milliseconds lease_duration{15'000};
  std::chrono::milliseconds renew_deadline{10'000};
  std::chrono::milliseconds retry_period{2'000};
  std::string name = "kube-scheduler";
  std::string namespace_name = "kube-system";
};

/// A KubeSchedulerConfiguration with its plugins made. The profiles can serve one ClusterState.
struct Configuration {
  std::vector<Profile> profiles;
  std::vector<api::Origin> profile_origins;  ///< By profile, if a file lists them.
  Backoff backoff;
  ClientConnection client;
  LeaderElection election;
  std::vector<ExtenderSettings> extenders;
  std::optional<PrometheusSource> prometheus;
  std::vector<std::string> warnings;

  [[nodiscard]] std::vector<Extender> extender_roles() const;
  /// What the plugins of any profile read beyond Kubernetes' own kinds.
  [[nodiscard]] std::set<std::string_view> add_on_kinds() const;
};

/// What kube-scheduler runs without --config.
Configuration default_configuration();

/// `source` names the file in errors and warnings.
Result<Configuration> configure(const api::Document& document, std::string_view source);

}  // namespace berth
