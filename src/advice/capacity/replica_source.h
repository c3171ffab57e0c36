#pragma once

#include "advice/subject.h"

namespace berth {

/// Makes further replicas of a pod or a workload. A replica is one pod, or for a custom resource one of each part
/// that scales, such as a leader and its workers.
class ReplicaSource {
 public:
  /// One pod of a replica, with the workload that gives it its claims. That is null if the input lacks it.
  struct Copy {
    api::Pod pod;
    const api::Workload* workload = nullptr;
  };

  /// Fails for a subject that has no replicas to count.
  static Result<ReplicaSource> of(const SimulatedCluster& simulated, const Subject& subject);

  /// Why its controller could make no more. Empty if it could.
  [[nodiscard]] const std::string& refusal() const { return refusal_; }
  /// Pods that the cluster has, and that together ask for as much as one replica.
  [[nodiscard]] const std::vector<PodId>& examples() const { return examples_; }
  /// That of the replicas, or their first part. Null if the input lacks it.
  [[nodiscard]] const api::Workload* workload() const;
  /// No pod of the cluster has any of their names.
  Result<std::vector<Copy>> next();

 private:
  explicit ReplicaSource(const SimulatedCluster& simulated) : simulated_(&simulated) {}

  Result<> take_sample(const Subject& subject);
  [[nodiscard]] Result<Copy> member(const api::Workload& part, std::int64_t ordinal) const;

  const SimulatedCluster* simulated_;
  std::vector<const api::Workload*> parts_;  ///< Those that number their pods. Otherwise the sample is copied.
  Copy sample_;
  std::vector<PodId> examples_;
  std::string refusal_;
  std::int64_t number_ = 0;
};

}  // namespace berth
