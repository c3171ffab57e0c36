#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "advice/drain.h"
#include "advice/what_if_options.h"
#include "workloads/displacement.h"
#include "workloads/offline_cluster.h"

namespace berth {

/// What a WhatIf did to the pods that were running.
struct Aftermath {
  struct Displaced {
    std::string pod;
    std::string node;
    std::string_view cause;  ///< "removed", "drained", "tainted" or "preempted".
    std::int64_t after_seconds = 0;
    Fate fate = Fate::replaced;
  };

  bool was_asked = false;
  std::vector<Displaced> displaced;
  std::vector<Blocked> blocked;
  std::vector<std::string> drained_nodes;

  /// The displaced pods that no controller makes again.
  [[nodiscard]] std::size_t lost() const;
  [[nodiscard]] bool is_harmless() const { return blocked.empty() && lost() == 0; }
};

/// Plays a WhatIf on one cluster: amend() before it is assembled, begin() before its controllers start, and then
/// advance() whenever the scheduler has nothing left to do.
class Upheaval {
 public:
  using Requeue = std::function<void(PodId)>;

  Upheaval(WhatIf what_if, OfflineCluster& cluster) : what_if_(std::move(what_if)), cluster_(cluster) {}

  /// Has the workloads that must react be applied.
  Result<> amend(api::Input& input, const std::string& default_namespace) const;
  Result<> begin();
  /// Evicts the pods whose turn has come, and says whether there were any. `requeue` is told of each replacement.
  bool advance(const Requeue& requeue);
  /// In a what-if a victim of preemption comes back like any other displaced pod. False if none was asked.
  bool take_victim(PodId pod, const Requeue& requeue);
  [[nodiscard]] Aftermath aftermath() const;

 private:
  void evict_for_taints(NodeId node);
  void displace(PodId pod, std::string_view cause, std::int64_t after_seconds, const Requeue& requeue = {});

  WhatIf what_if_;
  OfflineCluster& cluster_;
  std::vector<Aftermath::Displaced> displaced_;
  std::vector<std::string> drained_nodes_;
  std::optional<Drain> drain_;
  std::map<std::int64_t, std::vector<std::string>> expiring_;  ///< By their tolerationSeconds.
};

}  // namespace berth
