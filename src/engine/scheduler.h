#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/kernels.h"
#include "engine/explanation.h"
#include "engine/profile.h"
#include "engine/sieve.h"

namespace berth {

/// The scheduling cycle: the one path by which `plan`, `explain` and `serve` decide.
/// It does no I/O and reads no clock, and the same state, pod and seed give the same decision.
class Scheduler {
 public:
  /// Requires at least one profile. `cluster` must outlive the scheduler.
  Scheduler(ClusterState& cluster, std::vector<Profile> profiles, std::uint64_t seed,
            std::vector<Extender> extenders = {});

  /// The profile that the pod's schedulerName names, or null.
  [[nodiscard]] const Profile* profile_of(const api::Pod& pod) const;
  /// Why the pod may not be tried at all, if so: no profile serves it, it is gated, or berth cannot judge a need.
  [[nodiscard]] std::optional<std::string> hold(const api::Pod& pod) const;
  [[nodiscard]] Rank rank(PodId id) const;

  /// Judges an unplaced pod and changes nothing.
  Decision decide(PodId id, const Opinion* opinion = nullptr);
  /// The same, with every node's verdict.
  Explanation explain(PodId id);
  /// Decides, and then assumes the pod on its node or nominates it where it preempts. The caller sees to the writes.
  Decision schedule(PodId id, const Opinion* opinion = nullptr);
  /// The same, but it never preempts.
  std::optional<NodeId> place(PodId id);

  // Parts of explain(), for a caller that asks many times. A pod that is held fits nowhere, and meets no obstacle.
  bool fits(PodId id);
  std::vector<Refusal> refusals(PodId id, NodeId node);
  /// On the nodes that pre-filters leave in.
  std::vector<Obstacle> obstacles(PodId id);

  [[nodiscard]] const std::vector<Profile>& profiles() const { return profiles_; }
  /// Without an Opinion, a pod that an extender has a say in stays Pending, unless the extender is ignorable.
  [[nodiscard]] const std::vector<Extender>& extenders() const { return extenders_; }
  /// The nodes to ask the extenders about: those that pass the profile's filters.
  std::vector<std::string> feasible_nodes(PodId id);

 private:
  struct Scored {
    const Enabled<Scorer>* scorer;
    Scores scores;
  };

  [[nodiscard]] Cycle begin(PodId id, const Opinion* opinion = nullptr) const;
  /// Runs the filters. Returns the profile that they are of, or null if the pod was held.
  const Profile* sift(const Cycle& cycle, Decision& decision);
  /// The same, and then chooses a node or looks for a remedy.
  const Profile* judge(const Cycle& cycle, Decision& decision);
  NodeId choose(const Cycle& cycle, const Profile& profile);
  void score(const Cycle& cycle, const Profile& profile);
  void add_rankings(const Opinion& opinion);
  void assume(const Cycle& cycle, const Profile& profile, NodeId node, Decision& decision);
  void make_room(const Cycle& cycle, Decision& decision);
  [[nodiscard]] std::vector<Refusal> refusals(const Cycle& cycle, NodeId node, bool with_wanted) const;

  ClusterState& cluster_;
  std::vector<Profile> profiles_;
  std::uint64_t seed_;
  std::vector<Extender> extenders_;
  Sieve sieve_;
  std::vector<Scored> scored_;
  std::vector<kernels::WeightedScores> columns_;
  kernels::Totals totals_;
  std::vector<std::vector<std::uint8_t>> rankings_;
  NodeSet best_;
};

}  // namespace berth
