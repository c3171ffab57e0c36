#pragma once

#include <optional>
#include <vector>

#include "cluster/domain_counts.h"
#include "plugins/pod_topology_spread/rules.h"

namespace berth::plugins {

/// Two tests for each hard constraint: that the node has the label, and that its domain is not too far ahead.
class SpreadFilter : public Filter {
 public:
  explicit SpreadFilter(SpreadRuleBook& book) : book_(book) {}

  void filter(const Cycle& cycle, Sieve& sieve) override;
  [[nodiscard]] std::string reason(const Cycle& cycle, std::size_t tag) const override;
  [[nodiscard]] std::string detail(const Cycle& cycle, std::size_t tag, NodeId node) const override;
  [[nodiscard]] Changes helped_by() const override {
    return Changes::pod_placed | Changes::pod_left | Changes::catalog;
  }
  [[nodiscard]] bool queueing_hint(const ClusterState& cluster, const PodShape& refused,
                                   const ClusterEvent& event) const override;
  void depends_on(const Cycle& cycle, std::vector<Dependence>& dependences) override;

  void focus(const Cycle& cycle, NodeId node) override;
  void adjust(const Cycle& cycle, const Adjustment& change) override;
  [[nodiscard]] bool passes(std::size_t tag) const override;

 private:
  struct Skew {
    const SpreadRule* rule = nullptr;
    NodeSet counted;  ///< The nodes whose pods count.
    DomainCounts counts;
    bool too_few_domains = false;
    // The two lowest counts among the domains of `counted`. The second stands in while the first is being changed.
    std::int64_t lowest = 0;
    std::int64_t second_lowest = 0;

    // For the node in focus.
    bool is_labelled = false;
    bool is_counted = false;
    std::int64_t here = 0;
    std::int64_t lowest_elsewhere = 0;

    void find_lowest();
    [[nodiscard]] bool allows(std::int64_t count, std::int64_t lowest_count) const;
  };

  SpreadRuleBook& book_;
  std::vector<Skew> skews_;  ///< Kept for their buffers; the first `active_` are this pod's.
  std::size_t active_ = 0;
};

}  // namespace berth::plugins
