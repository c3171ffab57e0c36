#pragma once

#include <optional>
#include <vector>

#include "framework/filter_plugin.h"
#include "plugins/pod_topology_spread/rules.h"
#include "state/topology_spread.h"

namespace berth::plugins {

/// Two tests for each hard constraint: that the node has the label, and that its domain is not too far ahead.
class SpreadFilter : public FilterPlugin, public EnqueueExtensions, public PreFilterExtensions, public CrossNodeRules {
 public:
  explicit SpreadFilter(SpreadRuleCache& cache) : rule_cache_(cache) {}

  void filter(const CycleState& cycle, FilterResults& results) override;
  [[nodiscard]] std::string reason(const CycleState& cycle, std::size_t tag) const override;
  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t tag, NodeId node) const override;
  [[nodiscard]] EventSet events_to_register() const override {
    return EventSet{cluster_event::pod_placed, cluster_event::pod_left} | EventSet::selectors();
  }
  [[nodiscard]] bool queueing_hint(const ClusterState& cluster, const PodShape& refused,
                                   const NodeChange& change) const override;
  void depends_on(const CycleState& cycle, std::vector<CrossNodeRule>& cross_node_rules) override;

  void focus(const CycleState& cycle, NodeId node) override;
  void adjust(const CycleState& cycle, const PodAdjustment& change) override;
  [[nodiscard]] bool passes(std::size_t tag) const override;

 private:
  struct Skew : SpreadSkew {
    const SpreadRule* rule = nullptr;
    NodeSet counted;  ///< The nodes whose pods count.

    // For the node in focus.
    bool is_labelled = false;
    bool is_counted = false;
    std::int64_t here = 0;
    std::int64_t lowest_elsewhere = 0;

    [[nodiscard]] bool allows(std::int64_t count, std::int64_t lowest_count) const;
  };

  SpreadRuleCache& rule_cache_;
  std::vector<Skew> skews_;  ///< Kept for their buffers; the first `active_` are this pod's.
  std::size_t active_ = 0;
};

}  // namespace berth::plugins
