#pragma once

#include "advice/cost/pod_rules.h"
#include "sim/autoscalers/node_autoscaling.h"

namespace berth::cost {

enum class Headroom : std::uint8_t { none, node, zone };

/// The part of a cluster that is to be chosen anew.
struct SearchScope {
  std::vector<NodeId> nodes;    ///< Their pods are packed again, and they may go. The others stay as they are.
  std::vector<PodId> homeless;  ///< Pods that have no node, and are packed too.
  scaling::OfferSet offers;
  std::set<PodId> anchored;  ///< These stay on their nodes.
  Headroom headroom = Headroom::none;
  double margin = 0;  ///< The share of each new node's CPU and memory that is left free.
  std::set<NodeId>
      lasting;  ///< Those of `nodes` that stay whatever is found. Their pods stay too, and their room is free.
};

/// Where a pod may go.
struct Reach {
  scaling::OfferSet offers;
  NodeSet nodes;

  [[nodiscard]] bool empty() const { return offers.empty() && nodes.empty(); }
  friend bool operator<(const Reach& a, const Reach& b) {
    return std::ranges::lexicographical_compare(a.offers.words(), b.offers.words()) ||
           (a.offers == b.offers && std::ranges::lexicographical_compare(a.nodes.words(), b.nodes.words()));
  }
};

struct MovablePod {
  PodId pod{};
  std::size_t full_reach = 0;  ///< By its own rules.
  std::size_t reach = 0;       ///< Within the domains that it is to keep.
};

/// The pods of a scope, sorted into those that may move and those that keep their nodes.
///
/// A pod that runs keeps its architecture, and goes to a spot node only from another: those are the user's choices.
struct MovablePods {
  std::vector<MovablePod> pods;
  std::vector<Reach> reaches;
  std::set<PodId> anchored;
  std::vector<NodeId> irreplaceable;  ///< The nodes that no offer could stand in for, which are all that a Reach has.
};

MovablePods find_movable_pods(SimulatedCluster& cluster, const SearchScope& scope, const PodRules& rules);

}  // namespace berth::cost
