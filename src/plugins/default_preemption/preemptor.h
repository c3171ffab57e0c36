#pragma once

#include <map>
#include <vector>

#include "framework/filter_results.h"
#include "plugins/default_preemption/victims.h"

namespace berth::plugins {

/// The search stops once it has found this many nodes where preemption works: the larger of the two.
struct SearchWidth {
  std::size_t percentage = 10;
  std::size_t absolute = 100;
};

/// kube-scheduler's search for the least harmful preemption. A policy says which pods are fair game.
class Preemptor : public PostFilterPlugin {
 public:
  explicit Preemptor(SearchWidth width) : width_(width) {}

  PostFilterResult post_filter(const CycleState& cycle, FilterResults& results) override;
  [[nodiscard]] bool preempts() const final { return true; }

 protected:
  /// Appends the node's pods that this one may evict, in the order of ClusterState::pod_infos().
  virtual void add_candidates(const CycleState& cycle, NodeId node, PodInfos& candidates) const = 0;
  /// Nodes that are known, without a look at their pods, to have no candidate.
  [[nodiscard]] virtual NodeSet without_candidates(const CycleState& cycle) const = 0;

 private:
  /// Less those that a filter shields. Valid until the next call.
  const PodInfos& candidates_on(const CycleState& cycle, const FilterResults& results, NodeId node);
  /// Leaves no more members of a gang than it can spare, unless this pod may evict all of it.
  void shield_gangs(const CycleState& cycle, const FilterResults& results);
  [[nodiscard]] bool may_evict_whole(const CycleState& cycle, const FilterResults& results,
                                     const PodGroupStatus& gang) const;
  bool waits_for_victims(const CycleState& cycle, const NodeSet& resolvable);
  void count_refusal(const CycleState& cycle, FilterResults& results, NodeId node);
  [[nodiscard]] Preemption found_on(NodeId node) const;
  PostFilterResult least_harmful(const CycleState& cycle, const FilterResults& results,
                                 const std::vector<Preemption>& allowed);
  PostFilterResult search(const CycleState& cycle, FilterResults& results, const NodeSet& nodes, std::size_t wanted);

  SearchWidth width_;
  VictimFinder finder_;
  PodInfos candidates_;
  std::map<const PodGroupStatus*, bool> evictable_gangs_;  ///< Those that this search has looked at.
  std::vector<std::size_t> refusals_;  ///< By check, on the nodes where evicting every candidate would not do.
  ReasonCounts reasons_by_node_;       ///< The same for the checks whose words differ from node to node.
};

}  // namespace berth::plugins
