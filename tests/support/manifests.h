#pragma once

#include <string>
#include <string_view>

#include "advice/plan.h"
#include "config/configuration.h"
#include "workloads/offline_cluster.h"

namespace berth::test {

/// Reads YAML or JSON text as a file named in.yaml. Messages keep that name and lose the folder.
Result<api::Input> read_manifests(std::string_view text, api::Pool& pool);
Result<api::Document> read_yaml_document(std::string_view text);

/// `body` is a KubeSchedulerConfiguration without its apiVersion and kind.
Result<Configuration> configuration_of(std::string_view body);

/// A Node of this name with a hostname label. `extra_labels` and `spec` are members of YAML flow mappings.
std::string node_yaml(std::string_view name, std::string_view allocatable = "cpu: 4, memory: 8Gi, pods: 110",
                      std::string_view extra_labels = "", std::string_view spec = "");
/// A Pod with one container that has these requests.
std::string pod_yaml(std::string_view name, std::string_view requests = "", std::string_view spec = "",
                     std::string_view labels = "");

/// A cluster from manifests, with a scheduler on it. Bad input throws, which fails the test.
struct World {
  explicit World(std::string_view manifests, std::string_view configuration = "");
  World(std::string_view manifests, std::vector<Profile> profiles);

  [[nodiscard]] PodId pod(std::string_view name) const;
  /// The node that the pod would go to, or the message if there is none.
  std::string outcome(std::string_view name);
  /// Plans, and gives a line for each pod: "web-0 n1", "web-1 Pending", with any victims after a "<".
  std::string plan();

  api::Pool pool;
  OfflineCluster cluster{pool};
  ClusterState& state = cluster.state();
  Scheduler scheduler;
};

template <typename T>
T must(Result<T> result) {
  if (!result) {
    throw std::runtime_error(result.error().message);
  }
  if constexpr (!std::is_void_v<T>) {
    return std::move(*result);
  }
}

}  // namespace berth::test
