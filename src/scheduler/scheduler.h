#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scheduler/scheduling_cycle.h"

namespace berth {

/// Where a pod could go.
struct FeasibleNodes {
  NodeSet feasible;
  NodeSet best;  ///< Those among which only the seed chooses.
};

struct CycleOptions {
  const ExtenderResult* extender_result = nullptr;  ///< Without it, a pod that an extender has a say in stays Pending.
  bool may_preempt = true;
  bool with_gang = true;  ///< Otherwise the pod is judged as if it were in none.
};

/// The one path by which every command decides. It takes a unit of one pod or one gang through the SchedulingCycle.
class Scheduler {
 public:
  /// Requires at least one profile, all made for this `cluster`, which must outlive the scheduler.
  Scheduler(ClusterState& cluster, std::vector<Profile> profiles, std::uint64_t seed,
            std::vector<Extender> extenders = {})
      : cycle_(cluster, std::move(profiles), seed, std::move(extenders)) {}

  [[nodiscard]] SchedulingCycle& cycle() { return cycle_; }
  [[nodiscard]] ClusterState& cluster() const { return cycle_.cluster(); }
  [[nodiscard]] const std::vector<Profile>& profiles() const { return cycle_.profiles(); }
  [[nodiscard]] const std::vector<Extender>& extenders() const { return cycle_.extenders(); }
  [[nodiscard]] const Profile* profile_of(const api::Pod& pod) const { return cycle_.profile_of(pod); }
  [[nodiscard]] std::optional<std::string> hold(const api::Pod& pod) const { return cycle_.hold(pod); }
  [[nodiscard]] Rank rank(PodId id) const { return cycle_.rank(id); }

  /// What the pod must wait for before it is tried, if anything.
  [[nodiscard]] std::optional<MissingObject> awaited(const api::Pod& pod) const;
  /// Null where turns are not shared.
  [[nodiscard]] FairSharePolicy* fair_share_policy() const;
  /// Whether the change is a reason to try a pod again that these plugins have refused.
  [[nodiscard]] bool queueing_hint(PodId id, std::span<const std::string_view> refused_by,
                                   const NodeChange& change) const;
  /// The pods that an unplaced one can only be placed with, itself included, in the order of trying.
  [[nodiscard]] std::optional<Gang> gang_of(PodId id) const;

  /// Judges an unplaced pod and changes nothing.
  Decision decide(PodId id);
  /// Decides for the pod's unit, and assumes each pod on its node or nominates it where it preempts. A SchedulingLoop
  /// sees to the writes.
  Decisions schedule(PodId id, const CycleOptions& options = {});

  // For estimates, such as an autoscaler's, that take pods in an order of their own. Neither preempts or writes.
  std::optional<NodeId> place(PodId id);
  /// As if the pod were in no gang.
  std::optional<NodeId> place_alone(PodId id) { return cycle_.place(id); }

  // These judge the pod apart from any gang, and change nothing. A pod that is held fits nowhere.
  bool fits(PodId id);
  FeasibleNodes prospects(PodId id);
  /// Those of all its filters.
  std::vector<CrossNodeRule> cross_node_rules(PodId id);
  /// The nodes to ask the extenders about: those that pass the profile's filters.
  std::vector<std::string> feasible_nodes(PodId id);

 private:
  SchedulingCycle cycle_;
};

}  // namespace berth
