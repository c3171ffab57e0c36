#pragma once

#include <string>
#include <vector>

namespace berth {

/// Changes to try on a cluster, as a user spells them. Nodes are given by names or by a label selector.
struct WhatIf {
  using NodeChange = std::pair<std::string, std::string>;  ///< The nodes, and what kubectl would take for them.

  std::vector<std::string> added;  ///< "NODE" or "NODE=COUNT".
  std::vector<NodeChange> labels;
  std::vector<NodeChange> taints;
  std::vector<std::string> removed;
  std::vector<std::string> drained;
  std::vector<std::string> lost;
  std::vector<std::string> scaled;     ///< "deploy/web=10".
  std::vector<std::string> restarted;  ///< "deploy/web", or "applied" for all that are being applied.

  [[nodiscard]] bool empty() const {
    return added.empty() && labels.empty() && taints.empty() && removed.empty() && drained.empty() && lost.empty() &&
           scaled.empty() && restarted.empty();
  }
};

}  // namespace berth
