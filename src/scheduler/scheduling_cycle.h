#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/kernels.h"
#include "framework/filter_results.h"
#include "framework/profile.h"
#include "scheduler/node_search.h"

namespace berth {

/// The parts of a cycle, in their order. One that is not needed is left out.
enum class Phase : std::uint8_t { filter, post_filter, score, reserve };

/// Which post-filters run for a pod that fits nowhere.
enum class PostFilters : std::uint8_t { all, without_preemption, none };

/// The steps by which one pod is judged and assumed. It does no I/O and reads no clock, and the same state, pod and
/// seed give the same decision. What a step leaves behind is valid until the next pod's.
class SchedulingCycle {
 public:
  SchedulingCycle(ClusterState& cluster, std::vector<Profile> profiles, std::uint64_t seed,
                  std::vector<Extender> extenders);

  [[nodiscard]] ClusterState& cluster() const { return cluster_; }
  [[nodiscard]] std::vector<Profile>& profiles() { return profiles_; }
  [[nodiscard]] const std::vector<Profile>& profiles() const { return profiles_; }
  [[nodiscard]] const std::vector<Extender>& extenders() const { return extenders_; }
  /// The profile that the pod's schedulerName names, or null.
  [[nodiscard]] const Profile* profile_of(const api::Pod& pod) const;
  /// Why the pod may not be tried at all, if so: no profile serves it, it is gated, or berth cannot judge a need.
  [[nodiscard]] std::optional<std::string> hold(const api::Pod& pod) const;
  [[nodiscard]] Rank rank(PodId id) const;

  /// `ended` is told as each phase ends, so that a caller with a clock can time them.
  void watch_phases(std::function<void(Phase)> ended) { on_phase_ = std::move(ended); }
  /// `why_not` is asked before each preemption, and forbids it by giving a reason.
  void limit_preemption(std::function<std::string(const PodRecord&)> why_not) {
    preemption_limit_ = std::move(why_not);
  }
  /// Of the nodes that tie for the best score, one of those that `favoured` gives then wins. Its set has the capacity
  /// of the node table.
  void favour_in_ties(std::function<const NodeSet&(const NodeTable&)> favoured) { favoured_ = std::move(favoured); }
  /// See Confinement.
  void confine(const NodeSet* nodes) { within_ = nodes; }
  [[nodiscard]] const NodeSet* confinement() const { return within_; }

  [[nodiscard]] CycleState begin(PodId id, const ExtenderResult* extender_result = nullptr) const;
  /// Returns the profile whose filters have run, or null if the pod was held.
  const Profile* run_filters(const CycleState& cycle, Decision& decision,
                             FilterResults::Extent extent = FilterResults::Extent::all);
  /// The same, and then chooses a node or runs the post-filters.
  const Profile* judge(const CycleState& cycle, Decision& decision, PostFilters post_filters = PostFilters::all,
                       FilterResults::Extent extent = FilterResults::Extent::all);
  [[nodiscard]] FilterResults& results() { return results_; }
  /// Runs the scorers on the feasible nodes.
  const std::vector<Scored>& score(const CycleState& cycle, const Profile& profile);
  /// The nodes among which only the seed chooses. Requires a feasible node.
  const NodeSet& find_best(const CycleState& cycle, const Profile& profile);

  // These change the state.
  /// Puts the pod on the node, unless a plugin then refuses it.
  void assume(const CycleState& cycle, const Profile& profile, NodeId node, Decision& decision);
  /// Filters, chooses and assumes, with no word of why not.
  std::optional<NodeId> place(PodId id);
  /// Nominates the pod, and adds the writes that its post-filters call for.
  void make_room(const CycleState& cycle, Decision& decision);
  void nominate(PodId pod, std::optional<NodeId> node, Decision& decision);

 private:
  void run_post_filters(const CycleState& cycle, const Profile& profile, Decision& decision, PostFilters post_filters);
  NodeId choose(const CycleState& cycle, const Profile& profile);
  /// Adds up the scores of all feasible nodes.
  const NodeSet& select_best(const CycleState& cycle);
  void add_rankings(const ExtenderResult& extender_result);
  void end_phase(Phase phase) const {
    if (on_phase_) {
      on_phase_(phase);
    }
  }

  ClusterState& cluster_;
  std::vector<Profile> profiles_;
  std::uint64_t seed_;
  std::vector<Extender> extenders_;
  FilterResults results_;
  std::vector<Scored> scored_;
  std::vector<kernels::WeightedScores> columns_;
  std::vector<std::vector<std::uint8_t>> rankings_;
  std::vector<std::vector<std::uint8_t>> class_columns_;  ///< By scorer.
  NodeSet best_;
  NodeSearch search_;
  const PodGroupPlugin* groups_ = nullptr;
  const NodeSet* within_ = nullptr;
  std::function<void(Phase)> on_phase_;
  std::function<const NodeSet&(const NodeTable&)> favoured_;
  std::function<std::string(const PodRecord&)> preemption_limit_;
};

}  // namespace berth
