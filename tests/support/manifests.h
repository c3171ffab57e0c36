#pragma once

#include <string>
#include <string_view>

#include "advice/plan/plan.h"
#include "config/configuration.h"
#include "scheduler/explainer.h"
#include "sim/simulated_cluster.h"

namespace berth::test {

/// Reads YAML or JSON text as a file named in.yaml. Messages keep that name and lose the folder.
Result<api::Input> read_manifests(std::string_view text, api::Pool& pool,
                                  const plugins::Registry& registry = plugins::registry());
Result<api::Document> read_yaml_document(std::string_view text);

/// `body` is a KubeSchedulerConfiguration without its apiVersion and kind.
Result<Configuration> configuration_of(std::string_view body, const plugins::Registry& registry = plugins::registry());

/// A Node of this name with a hostname label. `extra_labels` and `spec` are members of YAML flow mappings.
std::string node_yaml(std::string_view name, std::string_view allocatable = "cpu: 4, memory: 8Gi, pods: 110",
                      std::string_view extra_labels = "", std::string_view spec = "");
/// A Pod with one container that has these requests.
std::string pod_yaml(std::string_view name, std::string_view requests = "", std::string_view spec = "",
                     std::string_view labels = "");

/// A cluster from manifests, with a scheduler on it. Bad input throws, which fails the test.
struct World {
  explicit World(std::string_view manifests, std::string_view configuration = "",
                 const plugins::Registry& registry = plugins::registry());

  [[nodiscard]] PodId pod(std::string_view name) const;
  /// The node that the pod would go to, or the message if there is none.
  std::string outcome(std::string_view name);
  Explanation explain(std::string_view name) { return Explainer(scheduler).explain(pod(name)); }
  /// Plans, and gives a line for each pod: "web-0 n1", "web-1 Pending", with any victims after a "<".
  std::string plan();

  api::Pool pool;
  SimulatedCluster cluster;
  ClusterState& state = cluster.state();
  Scheduler& scheduler = cluster.scheduler();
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
