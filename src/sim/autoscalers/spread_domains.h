#pragma once

#include <set>

#include "state/cluster_state.h"

namespace berth::scaling {

/// A hard spread constraint counts only the zones that have a node, so giving one up would meet it in name alone.
class SpreadDomains {
 public:
  explicit SpreadDomains(const ClusterState& cluster);

  [[nodiscard]] bool is_last_of_one(NodeId node) const;

 private:
  const NodeTable& nodes_;
  std::set<std::string> keys_;
};

}  // namespace berth::scaling
