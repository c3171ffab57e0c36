#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "state/cluster_state.h"

namespace berth {

/// On a simulated cluster's clock, which starts at zero.
using Second = std::int64_t;

/// The kubelets of all nodes: they start pods, and say in each pod's status when it is ready.
class Kubelets {
 public:
  explicit Kubelets(ClusterState& cluster) : cluster_(cluster) {}

  /// The pod is not ready until take_ready() has reached that time.
  void start(PodId pod, Second ready_at) {
    stop(pod);
    ready_at_[pod] = ready_at;
    starting_.emplace(ready_at, pod);
    report(pod, false);
  }
  /// For a pod that leaves its node.
  void stop(PodId pod) {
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
  void report(PodId pod, bool is_ready) {
    api::Pod object = cluster_.pod(pod).object;
    object.status.unready = !is_ready;
    cluster_.update_pod(pod, std::move(object));
  }

  ClusterState& cluster_;
  std::map<PodId, Second> ready_at_;
  std::set<std::pair<Second, PodId>> starting_;
};

}  // namespace berth
