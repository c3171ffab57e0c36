#pragma once

#include <map>
#include <string>
#include <vector>

#include "advice/plan/what_if_options.h"
#include "sim/controllers/displacement.h"
#include "sim/controllers/drain.h"
#include "sim/simulated_cluster.h"

namespace berth {

/// What a WhatIf, and preemption, did to the pods that were running.
struct ScenarioResult {
  struct Displaced {
    std::string pod;
    std::string node;
    std::string_view cause;  ///< "removed", "lost", "drained", "tainted" or "preempted".
    std::int64_t after_seconds = 0;
    EvictionOutcome eviction_outcome = EvictionOutcome::replaced;
    bool loses_local_data = false;  ///< It has an emptyDir.
    bool outlasts_node = false;     ///< It tolerates an unreachable node for ever, and so is never replaced.
    bool is_refused = false;        ///< A quota refuses its replacement.
  };

  bool was_asked = false;
  std::vector<Displaced> displaced;
  std::vector<Blocked> blocked;
  std::vector<std::string> drained_nodes;
  /// The budgets that preemption has not kept, each with the victims that it did not allow.
  std::map<std::string, std::vector<std::string>> broken_budgets;

  /// The displaced pods that no controller makes again.
  [[nodiscard]] std::size_t lost() const;
  [[nodiscard]] bool is_harmless() const { return blocked.empty() && lost() == 0 && broken_budgets.empty(); }
};

/// Plays a WhatIf on one cluster: amend() before it is assembled, begin() before its controllers start, and then
/// advance() whenever the scheduler has nothing left to do.
class Scenario {
 public:
  Scenario(WhatIf what_if, SimulatedCluster& cluster) : what_if_(std::move(what_if)), cluster_(cluster) {}

  /// Has the workloads that must react be applied.
  Result<> amend(api::Input& input, const std::string& default_namespace) const;
  Result<> begin();
  /// Evicts the pods whose turn has come, and says whether there were any.
  bool advance();
  /// Call before it goes.
  void note_victim(PodId pod);
  [[nodiscard]] ScenarioResult scenario_result() const;

 private:
  Result<NodeSet> lose_nodes();
  void leave_lost_node(PodId pod, NodeId node);
  bool delete_lost_nodes();
  void evict_for_taints(NodeId node);
  EvictionOutcome record(PodId pod, std::string_view cause, std::int64_t after_seconds);
  void displace(PodId pod, std::string_view cause, std::int64_t after_seconds);

  WhatIf what_if_;
  SimulatedCluster& cluster_;
  std::vector<ScenarioResult::Displaced> displaced_;
  std::vector<std::string> drained_nodes_;
  std::vector<std::string> lost_nodes_;
  std::vector<PodId>
      awaiting_deletion_;  ///< A StatefulSet makes no second pod of a name while the first may still run.
  std::optional<Drain> drain_;
  std::map<std::string, std::vector<std::string>> broken_budgets_;
  std::map<std::int64_t, std::vector<std::string>> expiring_;  ///< By their tolerationSeconds.
};

}  // namespace berth
