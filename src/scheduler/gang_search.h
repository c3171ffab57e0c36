#pragma once

#include "scheduler/scheduling_cycle.h"

namespace berth {

/// While it lasts, pods are tried only on these nodes. Null stands for those that they were confined to before.
class Confinement {
 public:
  Confinement(SchedulingCycle& steps, const NodeSet* nodes) : steps_(steps), before_(steps.confinement()) {
    steps.confine(nodes != nullptr ? nodes : before_);
  }
  Confinement(const Confinement&) = delete;
  Confinement& operator=(const Confinement&) = delete;
  ~Confinement() { steps_.confine(before_); }

 private:
  SchedulingCycle& steps_;
  const NodeSet* before_;
};

/// Gives each member that has no node its best one, in their order, until `needed` more have one. Returns how many
/// it has placed.
std::size_t place_greedily(SchedulingCycle& steps, Decisions& members, std::size_t needed);

/// Looks for nodes on which enough of some unplaced pods fit together. Where it finds them the pods stay placed, and
/// their Decisions say where. Otherwise nothing is changed.
class GangSearch {
 public:
  /// One domain, and about how many of the members it has room for.
  struct Room {
    std::string value;
    std::size_t pods = 0;
    std::vector<NodeId> nodes;
  };

  /// A label whose values are the domains. In a hierarchy, a node must have all its labels, and two racks of one name
  /// in different blocks are two domains.
  struct Level {
    std::vector<std::string> keys;  ///< The widest first.
    std::size_t position = 0;

    static Level of(const std::string& key) { return {.keys = {key}}; }
  };

  /// Over all its calls, it backtracks for no more steps than this.
  static constexpr std::size_t most_steps = 4000;

  GangSearch(SchedulingCycle& steps, Decisions& members);

  /// Whether the members differ in what they need, so that the order of placing them matters.
  [[nodiscard]] static bool is_mixed(const ClusterState& cluster, std::span<const PodId> pods);

  /// `within` is null for anywhere.
  bool place(std::size_t needed, const NodeSet* within);
  /// In the tightest domain that holds them.
  bool place_in_a_domain(const Level& level, std::size_t needed);
  /// All domains, with the least room first.
  [[nodiscard]] std::vector<Room> rooms(const Level& level) const;
  /// With the number that really fit. Nothing if no node has the label.
  std::optional<Room> roomiest(const Level& level);
  [[nodiscard]] NodeSet nodes_of(const Room& room) const;

 private:
  /// Members that are alike.
  struct Class {
    const PodShape* shape;
    NodeSet suitable;  ///< For one of them as things stand, whatever its rules on other pods say.
    std::size_t count = 0;
  };

  [[nodiscard]] std::size_t room_on(NodeId node, const Class& kind) const;
  [[nodiscard]] bool has_enough_in_sum(std::size_t needed, const NodeSet& nodes) const;
  bool try_order(Decisions order, std::size_t needed, bool backtracks);
  bool descend(std::span<Decision> rest, std::size_t needed);
  [[nodiscard]] std::vector<NodeId> distinct_nodes(const PodShape& shape, const NodeSet& feasible) const;

  SchedulingCycle& steps_;
  ClusterState& cluster_;
  Decisions& members_;
  std::vector<Class> classes_;  ///< The largest first.
  std::vector<ResourceId> resources_;
  std::size_t steps_left_ = most_steps;
};

/// The nodes that have this value of the label.
NodeSet nodes_of_domain(const ClusterState& cluster, const std::string& key, const std::string& value);

}  // namespace berth
