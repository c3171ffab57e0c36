#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/kernels.h"
#include "engine/explanation.h"
#include "engine/profile.h"
#include "engine/sieve.h"
#include "engine/turns.h"

namespace berth {

/// Preemption by priority always comes to rest, and a quota's does unless it is contrived. Whoever plays decisions to
/// their end gives up on a pod that has been evicted this often.
inline constexpr std::size_t most_evictions = 1000;
inline constexpr std::string_view evicted_for_ever = "it is preempted again each time that it is placed";

/// The parts of a cycle, in their order. One that is not needed is left out.
enum class Phase : std::uint8_t { filter, post_filter, score, reserve };

/// Where a pod could go.
struct Prospects {
  NodeSet feasible;
  NodeSet best;  ///< Those among which only the seed chooses.
};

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
  /// What the pod must wait for before it is tried, if anything.
  [[nodiscard]] std::optional<Awaited> awaited(const api::Pod& pod) const;
  [[nodiscard]] Rank rank(PodId id) const;
  /// For the Queue. It must not outlive the scheduler.
  [[nodiscard]] Sharing sharing();
  /// The tenant's weight in that. Nothing where turns are not shared.
  [[nodiscard]] std::optional<double> weight_of(const Tenant& tenant) const;
  /// `ended` is told as each phase ends, so that a caller with a clock can time them.
  void watch_phases(std::function<void(Phase)> ended) { on_phase_ = std::move(ended); }
  /// `why_not` is asked before each preemption, and forbids it by giving a reason.
  void limit_preemption(std::function<std::string(const PodRecord&)> why_not) {
    preemption_limit_ = std::move(why_not);
  }
  /// Whether the event is a reason to try a pod again that these plugins have refused.
  [[nodiscard]] bool queueing_hint(PodId id, std::span<const std::string_view> refused_by,
                                   const ClusterEvent& event) const;
  /// The pods that an unplaced one can only be placed with, itself included, in the order of trying.
  [[nodiscard]] std::optional<Gang> gang_of(PodId id) const;

  /// Judges an unplaced pod and changes nothing.
  Decision decide(PodId id, const Opinion* opinion = nullptr);
  /// The same, with every node's verdict.
  Explanation explain(PodId id);
  /// Decides, and then assumes the pod on its node or nominates it where it preempts. The caller sees to the writes.
  /// For a pod in a gang, it does so for the companions too.
  Decision schedule(PodId id, const Opinion* opinion = nullptr);
  /// The same, but it never preempts.
  std::optional<NodeId> place(PodId id);
  /// The same, as if the pod were in no gang.
  std::optional<NodeId> place_alone(PodId id);

  // Parts of explain(), for a caller that asks many times. They judge the pod apart from any gang.
  // A pod that is held fits nowhere, and meets no obstacle.
  bool fits(PodId id);
  Prospects prospects(PodId id);
  std::vector<Refusal> refusals(PodId id, NodeId node);
  /// On the nodes that pre-filters leave in.
  std::vector<Obstacle> obstacles(PodId id);
  /// Those of all its filters.
  std::vector<Dependence> dependences(PodId id);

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

  enum class Remedies : std::uint8_t { sought, none };

  [[nodiscard]] Cycle begin(PodId id, const Opinion* opinion = nullptr) const;
  /// Runs the filters. Returns the profile that they are of, or null if the pod was held.
  const Profile* sift(const Cycle& cycle, Decision& decision, Sieve::Extent extent = Sieve::Extent::all);
  /// The same, and then chooses a node or looks for a remedy.
  const Profile* judge(const Cycle& cycle, Decision& decision, Remedies remedies = Remedies::sought,
                       Sieve::Extent extent = Sieve::Extent::all);
  void apply_preemption_limit(const PodRecord& pod, Remedy& remedy) const;
  NodeId choose(const Cycle& cycle, const Profile& profile);
  /// Fills best_. Requires a feasible node.
  void find_best(const Cycle& cycle, const Profile& profile);
  void score(const Cycle& cycle, const Profile& profile);
  void end_phase(Phase phase) const {
    if (on_phase_) {
      on_phase_(phase);
    }
  }
  void add_rankings(const Opinion& opinion);
  void assume(const Cycle& cycle, const Profile& profile, NodeId node, Decision& decision);
  void make_room(const Cycle& cycle, Decision& decision);
  [[nodiscard]] std::vector<Refusal> refusals(const Cycle& cycle, NodeId node, bool with_wanted) const;
  void nominate(PodId pod, std::optional<NodeId> node, Decision& decision);
  Explanation explain_alone(PodId id);

  // scheduler_gangs.cc
  Decision schedule_gang(PodId id, const Gang& gang, Remedies remedies = Remedies::sought);
  /// The decision, if it is that the gang does not start. Nothing is changed.
  std::optional<Decision> gang_refusal(PodId id, const Gang& gang);
  void place_members(std::vector<Companion>& members, std::size_t needed);
  /// Takes victims off their nodes and places members there, until `needed` are placed or cannot be.
  void preempt_for_members(std::vector<Companion>& members, std::size_t needed);

  ClusterState& cluster_;
  std::vector<Profile> profiles_;
  std::uint64_t seed_;
  std::vector<Extender> extenders_;
  Sieve sieve_;
  std::vector<Scored> scored_;
  std::vector<kernels::WeightedScores> columns_;
  std::vector<std::vector<std::uint8_t>> rankings_;
  NodeSet best_;
  bool has_gangs_;
  std::function<void(Phase)> on_phase_;
  std::function<std::string(const PodRecord&)> preemption_limit_;
};

}  // namespace berth
