#pragma once

#include <vector>

#include "cluster/domain_counts.h"
#include "plugins/inter_pod_affinity/own_terms.h"

namespace berth::plugins {

/// Three tests: the pod's required affinity, its required anti-affinity, and that of the pods already running.
class AffinityFilter : public Filter {
 public:
  void filter(const Cycle& cycle, Sieve& sieve) override;
  [[nodiscard]] std::string reason(const Cycle& cycle, std::size_t tag) const override;
  [[nodiscard]] std::string detail(const Cycle& cycle, std::size_t tag, NodeId node) const override;
  [[nodiscard]] std::optional<PodId> blocker(const Cycle& cycle, std::size_t tag, NodeId node) const override;
  [[nodiscard]] Changes helped_by() const override {
    return Changes::pod_placed | Changes::pod_left | Changes::catalog;
  }
  [[nodiscard]] bool queueing_hint(const ClusterState& cluster, const PodShape& refused,
                                   const ClusterEvent& event) const override;
  void depends_on(const Cycle& cycle, std::vector<Dependence>& dependences) override;

  void focus(const Cycle& cycle, NodeId node) override;
  void adjust(const Cycle& cycle, const Adjustment& change) override;
  [[nodiscard]] bool passes(std::size_t tag) const override;

 protected:
  const OwnTerms& terms_of(const Cycle& cycle) { return cache_.terms_of(cycle); }

 private:
  /// The pods of one term, summed over its topology.
  struct Census {
    const Tally* tally = nullptr;
    const NodeCounts* pods = nullptr;
    std::string_view topology_key;
    DomainCounts counts;
    bool is_labelled = false;  ///< The node in focus.
  };

  /// The term that a refusal on this node is put down to, or null. `words` is set to say why.
  const Census* culprit(std::size_t tag, NodeId node, std::string& words) const;

  /// A list whose items keep their buffers when it is cleared.
  class Censuses {
   public:
    void clear() { size_ = 0; }
    void add(const Cycle& cycle, const Tally& tally, std::string_view topology_key, const NodeCounts& pods);
    [[nodiscard]] std::span<Census> all() { return std::span(items_).first(size_); }
    [[nodiscard]] std::span<const Census> all() const { return std::span(items_).first(size_); }
    void remove_occupied(NodeSet& nodes) const;
    /// Puts the node in focus, and returns the sum of the counts around it.
    std::int64_t focus(NodeId node);

   private:
    std::vector<Census> items_;
    std::size_t size_ = 0;
  };

  void require_company(NodeSet& passing);

  OwnTermCache cache_;
  Censuses attracting_;
  Censuses repelling_;
  Censuses repelled_by_;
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
