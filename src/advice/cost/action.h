#pragma once

#include <set>

#include "advice/cost/cheapest.h"
#include "advice/sizing/recommend.h"

namespace berth::cost {

/// Something that a user can do to lower the bill.
struct Action {
  std::string_view kind;  ///< "remove", "replace", "narrow", "widen", "requests", "unblock", "pack", "arm64" or "spot".
  std::string title;
  std::vector<scaling::Command> commands;
  std::string configuration;  ///< A KubeSchedulerConfiguration, for an action that no command can take.
  std::vector<std::string> notes;
  Amount saved_anyway;  ///< By what its Play does that needs no such action.
  Amount saving;
};

/// Takes an action on the simulated cluster, and describes it. Nothing if it cannot be done.
using Play = std::function<std::optional<Action>()>;
/// Ways to the same end, of which only the best is offered.
using Rivals = std::vector<Play>;

/// What the actions are drawn from.
struct Prospects {
  SimulatedCluster& cluster;
  const CheapestFleet& cheapest;
  std::set<NodeId> wanted;  ///< They would take a Pending pod if room were made, so no action removes one.
  Headroom headroom = Headroom::none;
  const sizing::Recommendation* requests = nullptr;
  Scheduler* packing_scheduler = nullptr;  ///< Null where the cluster's packs already.
  std::string packing_configuration;
};

/// kubectl drain, for these nodes or for a selector.
scaling::Command drain_command(const ClusterState& cluster, std::span<const NodeId> nodes,
                               std::vector<std::string> target);
/// On the workloads that a drain of these nodes takes down for a moment. Empty if there are none.
std::vector<std::string> downtime_notes(const ClusterState& cluster, std::span<const NodeId> nodes);

void add_general_plays(const Prospects& prospects, std::vector<Rivals>& plays);
void add_karpenter_plays(const Prospects& prospects, std::vector<Rivals>& plays);

}  // namespace berth::cost
