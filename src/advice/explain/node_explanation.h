#pragma once

#include "sim/autoscalers/node_autoscaling.h"

namespace berth {

/// Why a node stays, and what would free it.
struct NodeExplanation {
  struct Move {
    std::string pod;
    std::string node;
  };

  scaling::NodeSummary node;
  std::string_view autoscaler;  ///< Its name. Empty if none manages the node.
  double fullness = 0;
  bool is_in_dollars = false;
  bool has_empty_dir = false;                ///< A pod that would have to move has one.
  std::vector<scaling::Obstacle> obstacles;  ///< What keeps anyone from trying to remove it.
  std::vector<std::string> delays;

  // With every remedy applied, and the other obstacles ignored:
  std::optional<scaling::Removal> removal;
  std::vector<Move> moves;
  std::string refusal;           ///< Why there is no removal.
  bool is_needed_later = false;  ///< It could go by itself, but not once other nodes have gone.

  [[nodiscard]] bool goes() const { return obstacles.empty() && removal; }
};

/// The cluster is left as it was.
NodeExplanation explain_node(SimulatedCluster& cluster, NodeId node);

}  // namespace berth
