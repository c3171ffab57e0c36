#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "api/manifest.h"
#include "base/error.h"
#include "config/extenders.h"
#include "plugins/registry.h"
#include "scheduler/scheduling_queue.h"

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

/// A KubeSchedulerConfiguration that has been found good. As it is made, it is what kube-scheduler runs without
/// --config.
struct Configuration {
  std::shared_ptr<const api::Document> source;  ///< Null if there is no file.
  std::string source_name;
  const plugins::Registry* registry = &plugins::registry();
  bool is_from_file = true;                  ///< Otherwise it was found on a cluster.
  api::Features features;                    ///< No file sets these: whoever knows the cluster does.
  std::vector<api::Origin> profile_origins;  ///< By profile, if a file lists them.
  Backoff backoff;
  ClientConnection client;
  LeaderElection election;
  std::vector<ExtenderSettings> extenders;
  std::vector<std::string> warnings;

  /// Makes the plugins for one state, which they extend. Requires that it is still empty.
  [[nodiscard]] std::vector<Profile> make_profiles(ClusterState& cluster) const;
  [[nodiscard]] std::vector<Extender> extender_roles() const;
  /// What kube-scheduler would refuse to start with under these `features`, each with its file and line.
  [[nodiscard]] std::vector<std::string> objections() const;
};

/// `source` names the file in errors and warnings. The registry must outlive the result.
Result<Configuration> configure(api::Document document, std::string_view source,
                                const plugins::Registry& registry = plugins::registry());

}  // namespace berth
