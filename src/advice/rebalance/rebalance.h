#pragma once

#include "advice/rebalance/wishes.h"
#include "engine/scheduler.h"
#include "workloads/offline_cluster.h"

namespace berth::rebalance {

/// One eviction, and where the engine puts the pod that takes the evicted one's place.
struct Move {
  std::string pod;
  NodeId from{};
  NodeId to{};
  NodeSet ties;  ///< The other nodes that it could as well get. Each would serve the goal too.
  Goal goal{};
  std::string why;
};

/// Something that a goal would have changed.
struct Leftover {
  Goal goal{};
  std::string subject;  ///< A pod, a workload or a node.
  std::string problem;
  std::string obstacle;
};

/// The cluster at one moment.
struct Standing {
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
  std::set<Goal> goals;     ///< A Standing counts only what these look for.
  std::vector<Move> moves;  ///< In the order in which they must be made.
  std::vector<Leftover> left;
  Standing before;
  Standing after;
  bool by_load = false;  ///< Whether the nodes' shares are of their load, and not their requests.
  std::vector<std::string> unsupported;

  /// Whether no rule is left broken, and whatever was to fit does.
  [[nodiscard]] bool is_clean() const {
    return std::ranges::all_of(left, [](const Leftover& one) { return one.goal > Goal::fit; });
  }
};

/// Moves pods until no goal gains by another move, and leaves the cluster so. The pods that can be placed as it is
/// must have been. A moved pod keeps its name and its id.
Result<Proposal> propose(OfflineCluster& offline, Scheduler& scheduler, const Wishes& wishes);

}  // namespace berth::rebalance
