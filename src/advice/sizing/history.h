#pragma once

#include <map>
#include <set>

#include "advice/sizing/usage_model.h"
#include "api/field.h"
#include "workloads/offline_cluster.h"

namespace berth::sizing {

enum class Measure : std::uint8_t { cpu, memory };

/// Usage by workload and container, gathered from the results of Prometheus range queries.
class History {
 public:
  using ByContainer = std::map<std::string, UsageModel>;

  explicit History(const OfflineCluster& offline);

  /// `answer` is the whole body of one. Returns how many samples it had.
  Result<std::size_t> take(const api::Document& answer, Measure measure);

  [[nodiscard]] const std::map<WorkloadName, ByContainer>& models() const { return models_; }
  /// The pods that belong to no workload of the input, as "namespace/name".
  [[nodiscard]] const std::set<std::string>& strangers() const { return strangers_; }
  /// The workload whose template a pod is made from, which for a CronJob's is not its owner.
  [[nodiscard]] std::optional<WorkloadName> owner_of(const std::string& namespace_name, const std::string& pod) const;

 private:
  std::size_t take_series(const api::Field& series, Measure measure);

  const ClusterState& cluster_;
  std::set<WorkloadName> workloads_;
  std::map<WorkloadName, ByContainer> models_;
  std::set<std::string> strangers_;
};

}  // namespace berth::sizing
