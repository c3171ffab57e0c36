#pragma once

#include "sim/autoscalers/estimate/topology_rules.h"

namespace berth::scaling {

/// The room on the nodes that there are, as an estimate uses it up.
class SpareRoom {
 public:
  explicit SpareRoom(const ClusterState& cluster) : cluster_(cluster) {}

  /// Puts one pod on the first of `nodes` that takes it, and says whether any did. Those that have no room for it are
  /// taken off the list.
  bool place(const Batch& batch, std::span<const Constraint> constraints, std::span<TopologyRule* const> counting,
             std::vector<NodeId>& nodes) {
    const auto is_admitted = [&](NodeId node) {
      return std::ranges::all_of(constraints,
                                 [&](const Constraint& one) { return one.admits(one.rule->domains->of_node(node)); });
    };
    for (std::size_t position = nodes.size(); position-- > 0;) {
      const NodeId node = nodes[position];
      Load& load = loads_[node];
      const auto free = [&](ResourceId resource) { return cluster_.resources()[resource].free[index(node)]; };
      if (!load.has_room_for(batch, free) || !load.has_ports_for(batch)) {
        nodes.erase(nodes.begin() + static_cast<std::ptrdiff_t>(position));
      } else if (is_admitted(node)) {
        load.add(batch);
        std::ranges::for_each(counting, [&](TopologyRule* rule) { rule->add(rule->domains->of_node(node), 1); });
        return true;
      }
    }
    return false;
  }

  /// A list for place(), which goes through it from its end.
  static std::vector<NodeId> list_of(const NodeSet& nodes) {
    std::vector<NodeId> list = members_of(nodes);
    std::ranges::reverse(list);
    return list;
  }

 private:
  const ClusterState& cluster_;
  absl::flat_hash_map<NodeId, Load> loads_;
};

}  // namespace berth::scaling
