#pragma once

#include "advice/rebalance/descheduler_policy.h"
#include "scheduler/scheduler.h"
#include "sim/simulated_cluster.h"

namespace berth::rebalance {

/// One eviction, and where the scheduler puts the pod that takes the evicted one's place.
struct Move {
  std::string pod;
  NodeId from{};
  NodeId to{};
  NodeSet ties;  ///< The other nodes that it could as well get. Each would serve the goal too.
  Goal goal{};
  std::string why;
  bool is_surge = false;    ///< The replacement is started first, and the pod is evicted once that is Ready.
  std::size_t cordons = 0;  ///< How many of the proposal's cordons come before it.
};

/// Something that a goal would have changed.
struct Violation {
  Goal goal{};
  std::string subject;  ///< A pod, a workload or a node.
  std::string problem;
  std::string obstacle;
  bool is_required = false;  ///< It is a node that was to be emptied by name.
};

/// The cluster at one moment.
struct Balance {
  struct Node {
    std::size_t pods = 0;
    double cpu = 0;
    double memory = 0;
    bool is_in_use = false;  ///< It has a pod that is neither a DaemonSet's nor static.
    bool is_hot = false;
  };

  std::size_t misplaced = 0;  ///< Pods that break a rule, or are past a maxSkew.
  std::size_t hot_nodes = 0;
  std::size_t nodes_in_use = 0;
  std::size_t pending = 0;
  std::vector<Node> nodes;  ///< By node.
};

struct Proposal {
  std::set<Goal> goals;         ///< A Balance counts only what these look for.
  std::vector<Move> moves;      ///< In the order in which they must be made.
  std::vector<NodeId> cordons;  ///< Likewise. The nodes stay cordoned.
  std::vector<Violation> left;
  Balance before;
  Balance after;
  bool by_load = false;  ///< Whether the nodes' shares are of their load, and not their requests.
  std::vector<std::string> unsupported;

  /// Whether no rule is left broken, whatever was to fit does, and the nodes that were named are empty.
  [[nodiscard]] bool is_clean() const {
    return std::ranges::all_of(left, [](const Violation& one) { return one.goal > Goal::fit && !one.is_required; });
  }
};

/// Moves pods until no goal gains by another move, and leaves the cluster so. The pods that can be placed as it is
/// must have been. A moved pod keeps its name and its id.
Result<Proposal> propose(SimulatedCluster& simulated, Scheduler& scheduler, const DeschedulerPolicy& wishes);

}  // namespace berth::rebalance
