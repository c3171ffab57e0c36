#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "sim/controllers/drain.h"
#include "sim/simulated_cluster.h"

/// What stands in the way of replacing a node, and the fix for each.
namespace berth::upgrade {

struct Blocker {
  enum class Kind : std::uint8_t {
    budget,        ///< It allows no eviction even with every pod ready.
    budget_short,  ///< It waits for pods that are not ready, and that the upgrade will not make ready.
    two_budgets,
    do_not_disrupt,
    local_data,
    no_controller,
    no_room,
    not_created,
  };

  Kind kind;
  std::string subject;  ///< What has to change: a budget, a workload or a node.
  std::string reason;
  std::string fix;
  std::string command;  ///< Empty where no one command is the fix.
  std::vector<std::string> pods;
  std::vector<std::string> nodes;

  /// As JSON has it, such as "doNotDisrupt".
  [[nodiscard]] std::string_view kind_name() const;
};

// None of these fills in the pods and the nodes.

/// What is known before the drain begins.
std::vector<Blocker> blockers_of(const ClusterState& cluster, NodeId node);
std::vector<Blocker> blockers_of(const ClusterState& cluster, PodId pod);
/// For a pod that the Eviction API goes on refusing.
Blocker refused_eviction(const SimulatedCluster& cluster, PodId pod, const Blocked& refusal);
/// For the replacement of an evicted pod, which the scheduler has refused. `cause` is a sentence.
Blocker left_pending(SimulatedCluster& cluster, PodId pod, const std::string& cause);
/// For one that was Pending only until its step ended. `had_surge` if all the new nodes had joined before that.
Blocker pending_for_a_while(const api::Meta& pod, const std::string& cause, bool had_surge);

}  // namespace berth::upgrade
