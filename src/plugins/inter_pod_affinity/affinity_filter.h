#pragma once

#include <vector>

#include "framework/filter_plugin.h"
#include "plugins/inter_pod_affinity/own_terms.h"
#include "state/domain_levels.h"

namespace berth::plugins {

/// Three tests: the pod's required affinity, its required anti-affinity, and that of the pods already running.
class AffinityFilter : public FilterPlugin,
                       public EnqueueExtensions,
                       public PreFilterExtensions,
                       public RefusalFacts,
                       public CrossNodeRules {
 public:
  void filter(const CycleState& cycle, FilterResults& results) override;
  [[nodiscard]] std::string reason(const CycleState& cycle, std::size_t tag) const override;
  [[nodiscard]] std::string detail(const CycleState& cycle, std::size_t tag, NodeId node) const override;
  [[nodiscard]] std::optional<PodId> blocker(const CycleState& cycle, std::size_t tag, NodeId node) const override;
  [[nodiscard]] EventSet events_to_register() const override {
    return EventSet{cluster_event::pod_placed, cluster_event::pod_left} | EventSet::selectors();
  }
  [[nodiscard]] bool queueing_hint(const ClusterState& cluster, const PodShape& refused,
                                   const NodeChange& change) const override;
  void depends_on(const CycleState& cycle, std::vector<CrossNodeRule>& cross_node_rules) override;

  void focus(const CycleState& cycle, NodeId node) override;
  void adjust(const CycleState& cycle, const PodAdjustment& change) override;
  [[nodiscard]] bool passes(std::size_t tag) const override;

 protected:
  const OwnTerms& terms_of(const CycleState& cycle) { return cache_.terms_of(cycle); }

 private:
  /// The pods of one term, summed over its topology.
  struct TermCounts {
    const SelectorCounts* selector_counts = nullptr;
    const NodeCounts* pods = nullptr;
    std::string_view topology_key;
    DomainCounter counts;
    bool is_labelled = false;  ///< The node in focus.
  };

  /// The term that a refusal on this node is put down to, or null. `words` is set to say why.
  const TermCounts* culprit(std::size_t tag, NodeId node, std::string& words) const;

  /// A list whose items keep their buffers when it is cleared.
  class TermCountsList {
   public:
    void clear() { size_ = 0; }
    void add(const CycleState& cycle, const SelectorCounts& selector_counts, std::string_view topology_key,
             const NodeCounts& pods);
    [[nodiscard]] std::span<TermCounts> all() { return std::span(items_).first(size_); }
    [[nodiscard]] std::span<const TermCounts> all() const { return std::span(items_).first(size_); }
    void remove_occupied(NodeSet& nodes) const;
    /// Puts the node in focus, and returns the sum of the counts around it.
    std::int64_t focus(NodeId node);

   private:
    std::vector<TermCounts> items_;
    std::size_t size_ = 0;
  };

  void require_company(NodeSet& passing);

  OwnTermCache cache_;
  TermCountsList attracting_;
  TermCountsList repelling_;
  TermCountsList repelled_by_;
  bool attracts_self_ = false;
  std::int64_t company_anywhere_ = 0;
  NodeSet scratch_;

  // For the node in focus.
  NodeId focus_{};
  std::int64_t fewest_company_ = 0;
  std::int64_t company_added_ = 0;
  std::int64_t repelling_pods_ = 0;
  std::int64_t repelled_by_pods_ = 0;
};

}  // namespace berth::plugins
