#pragma once

#include <map>
#include <vector>

#include "plugins/default_preemption/victims.h"

namespace berth::plugins {

/// The search stops once it has found this many nodes where preemption works: the larger of the two.
struct SearchWidth {
  std::size_t percentage = 10;
  std::size_t absolute = 100;
};

/// kube-scheduler's search for the least harmful preemption. A policy says which pods are fair game.
class Preemptor : public PostFilter {
 public:
  explicit Preemptor(SearchWidth width) : width_(width) {}

  Remedy remedy(const Cycle& cycle, Sieve& sieve) override;

 protected:
  /// Appends the node's pods that this one may evict, in the order of ClusterState::residents().
  virtual void add_candidates(const Cycle& cycle, NodeId node, Residents& candidates) const = 0;
  /// Nodes that are known, without a look at their pods, to have no candidate.
  [[nodiscard]] virtual NodeSet without_candidates(const Cycle& cycle) const = 0;

 private:
  /// Less those that a filter shields. Valid until the next call.
  const Residents& candidates_on(const Cycle& cycle, const Sieve& sieve, NodeId node);
  /// Leaves no more members of a gang than it can spare, unless this pod may evict all of it.
  void shield_gangs(const Cycle& cycle, const Sieve& sieve);
  [[nodiscard]] bool may_evict_whole(const Cycle& cycle, const Sieve& sieve, const PodGroups::Entry& gang) const;
  bool waits_for_victims(const Cycle& cycle, const NodeSet& curable);
  [[nodiscard]] Preemption found_on(NodeId node) const;
  Remedy least_harmful(const Cycle& cycle, const Sieve& sieve, const std::vector<Preemption>& allowed);
  Remedy search(const Cycle& cycle, Sieve& sieve, const NodeSet& nodes, std::size_t wanted);

  SearchWidth width_;
  VictimFinder finder_;
  Residents candidates_;
  std::map<const PodGroups::Entry*, bool> evictable_gangs_;  ///< Those that this search has looked at.
  std::vector<std::size_t> refusals_;  ///< By check, on the nodes where evicting every candidate would not do.
};

}  // namespace berth::plugins
