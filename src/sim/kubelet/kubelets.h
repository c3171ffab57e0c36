#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "sim/kubelet/pod_admission.h"
#include "state/cluster_state.h"

namespace berth {

/// On a simulated cluster's clock, which starts at zero.
using Second = std::int64_t;

/// The kubelets of all nodes: they start pods, and say in each pod's status when it is ready.
class Kubelets {
 public:
  explicit Kubelets(ClusterState& cluster) : cluster_(cluster) {}

  /// For a pod that has just come to its node. One that is not accepted stays unready, and is among the failures.
  bool accept(PodId pod) {
    std::optional<StartFailure> rejection = kubelet_rejection(cluster_, pod);
    if (rejection) {
      note_failure(pod, std::move(*rejection));
    }
    return !rejection && attach(pod);
  }
  /// For a pod of the present state. If it has yet to start, it may be waiting for a disk.
  void adopt(PodId pod) {
    const PodRecord& record = cluster_.pod(pod);
    if (record.node && !record.object.meta.terminating && record.object.status.running_since == api::not_yet) {
      attach(pod);
    }
  }
  [[nodiscard]] const std::map<PodId, StartFailure>& failures() const { return failures_; }
  /// Starts the pods whose disks have come free.
  void attach_disks(Second ready_at) {
    for (const PodId pod : std::set(detached_)) {
      if (std::optional<StartFailure> failure = check_disks(pod)) {
        failures_[pod] = std::move(*failure);
      } else {
        start(pod, ready_at);
      }
    }
  }

  /// The pod is not ready until take_ready() has reached that time.
  void start(PodId pod, Second ready_at) {
    stop(pod);
    ready_at_[pod] = ready_at;
    starting_.emplace(ready_at, pod);
    report(pod, false);
  }
  /// For a pod that leaves its node.
  void stop(PodId pod) {
    failures_.erase(pod);
    detached_.erase(pod);
    if (const auto entry = ready_at_.extract(pod)) {
      starting_.erase({entry.mapped(), pod});
    }
  }
  /// Makes one pod ready whose time has come, if there is any.
  std::optional<PodId> take_ready(Second now) {
    if (starting_.empty() || starting_.begin()->first > now) {
      return std::nullopt;
    }
    const PodId pod = starting_.begin()->second;
    stop(pod);
    report(pod, true);
    return pod;
  }

 private:
  bool attach(PodId pod) {
    std::optional<StartFailure> failure = check_disks(pod);
    if (failure) {
      detached_.insert(pod);
      note_failure(pod, std::move(*failure));
    }
    return !failure;
  }
  void note_failure(PodId pod, StartFailure failure) {
    failures_[pod] = std::move(failure);
    report(pod, false);
  }
  [[nodiscard]] std::optional<StartFailure> check_disks(PodId pod) const {
    return attach_failure(cluster_, pod, [this](PodId other) { return failures_.contains(other); });
  }
  void report(PodId pod, bool is_ready) {
    api::Pod object = cluster_.pod(pod).object;
    object.status.unready = !is_ready;
    cluster_.update_pod(pod, std::move(object));
  }

  ClusterState& cluster_;
  std::map<PodId, Second> ready_at_;
  std::set<std::pair<Second, PodId>> starting_;
  std::map<PodId, StartFailure> failures_;
  std::set<PodId> detached_;  ///< Those of the failures that wait for a disk.
};

}  // namespace berth
