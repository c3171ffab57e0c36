#pragma once

#include <map>
#include <set>

#include "api/decode/field.h"
#include "sim/autoscalers/usage_model.h"
#include "sim/simulated_cluster.h"

namespace berth::sizing {

enum class Measure : std::uint8_t { cpu, memory };

/// A container whose present or last run ended with OOMKilled, or in a way that may mean the same.
struct OomKill {
  api::Meta pod;
  api::Container container;
  bool is_certain = true;
};

/// Appends those that a pod's status tells of. The pod may have finished, and so be in no ClusterState.
void collect_oom_kills(const api::Pod& pod, std::vector<OomKill>& kills);

/// Usage by workload and container, gathered from the results of Prometheus range queries.
class History {
 public:
  using ByContainer = std::map<std::string, UsageModel>;

  History(const SimulatedCluster& simulated, std::span<const OomKill> kills);

  /// `answer` is the whole body of one. Returns how many samples it had.
  Result<std::size_t> take(const api::Document& answer, Measure measure);

  [[nodiscard]] const std::map<WorkloadName, ByContainer>& models() const { return models_; }
  /// The pods that belong to no workload of the input, as "namespace/name".
  [[nodiscard]] const std::set<std::string>& strangers() const { return strangers_; }
  /// The topmost workload whose template a pod is made from.
  [[nodiscard]] std::optional<WorkloadName> owner_of(const std::string& namespace_name, const std::string& pod) const;
  /// The container as it was in each pod in which it ran out of memory.
  [[nodiscard]] std::span<const api::Container> oom_kills(const WorkloadName& workload,
                                                          const std::string& container) const;
  /// Whether it did or may have, in any pod.
  [[nodiscard]] bool was_killed(const WorkloadName& workload, const std::string& container) const {
    return oom_kills_.contains({workload, container});
  }

 private:
  [[nodiscard]] std::optional<WorkloadName> owner_of(const api::Meta& pod) const;
  [[nodiscard]] std::optional<WorkloadName> owner_by_name(const std::string& namespace_name,
                                                          const std::string& pod) const;
  std::size_t take_series(const api::Field& series, Measure measure);

  const SimulatedCluster& simulated_;
  std::set<WorkloadName> workloads_;
  std::map<WorkloadName, ByContainer> models_;
  std::map<std::pair<WorkloadName, std::string>, std::vector<api::Container>> oom_kills_;
  std::set<std::string> strangers_;
};

}  // namespace berth::sizing
